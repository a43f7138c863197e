"""Measures `rotate --yes` on large threads, on Linux, in a scratch home directory.

python -m benchmarks.rotation [--megabytes 113 2000] [--model DIRECTORY]
"""

import argparse
import base64
import itertools
import os
import random
import shutil
import sys
import sysconfig
from pathlib import Path

from benchmarks.measurement import enter_scratch_home, get_median_usage, measure_process
from tests.support.bridge import STORE_CONFIG, Bridge
from tests.support.config import write_user_config
from tests.support.rotation import FALSE_CLAIM, LESSON
from tests.support.transcripts import THREAD_BUILDERS, CodexThread
from tests.support.worker import block_worker
from threadkeeper.core.formatting import format_size
from threadkeeper.core.units import BYTES_PER_MEGABYTE
from threadkeeper.storage.archives import get_archive_directory, list_archives

EXECUTABLE = str(Path(sys.executable).with_name("threadkeeper"))
RUN_COUNT = 3
TOOL_CALLS_PER_TURN = 10
TURNS_PER_IMAGE = 5
IMAGE_BYTES = 200_000


def build_thread(builder, workspace, size_bytes):
    """Tool output is the standard library's source, and random base64 stands for screenshots."""
    thread, generator = builder(workspace, is_interactive=builder is not CodexThread), random.Random(0)
    sources = itertools.cycle(sorted(Path(sysconfig.get_path("stdlib")).glob("[!s]*/*.py")))
    thread.add_exchange(LESSON, FALSE_CLAIM)
    for index in itertools.count():
        thread.add_user_message(f"Look at module {index} and fix its tests.")
        for path in itertools.islice(sources, TOOL_CALLS_PER_TURN):
            thread.add_shell_command(f"cat {path.name}", path.read_text(encoding="utf-8", errors="replace")[:30_000])
        if index % TURNS_PER_IMAGE == 0:
            thread.add_shell_command("screenshot", base64.b64encode(generator.randbytes(IMAGE_BYTES)).decode())
        thread.add_reply(f"The tests of module {index} pass now.")
        if thread.path.stat().st_size >= size_bytes:
            break
    return thread


def measure_rotation(builder, megabytes, home):
    """A Codex thread is rotated through a bridge, which needs no installed Codex."""
    thread = build_thread(builder, home, megabytes * BYTES_PER_MEGABYTE)
    if builder is CodexThread:
        write_user_config(STORE_CONFIG)
        Bridge().set_thread_id("4242", thread.id)
    usages = []
    for _ in range(1 + RUN_COUNT):
        shutil.rmtree(get_archive_directory(), ignore_errors=True)
        usages.append(measure_process([EXECUTABLE, "rotate", thread.id, "--yes"]))
        measure_process([EXECUTABLE, "undo", "--yes"])
    label = f"{builder.runtime} {megabytes} MB"
    print(f"{label + ', not indexed':<34}{usages[0]}")
    print(f"{label + ', indexed':<34}{get_median_usage(usages[1:])}")
    search_usage = measure_process([EXECUTABLE, "archive", "search", "a text that does not occur"])
    print(f"{label + ', search':<34}{search_usage}  archive: {format_size(list_archives([])[0].stored_bytes)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[113, 2000])
    parser.add_argument("--model", type=os.path.abspath, help="the model's directory; by default no model is used")
    options = parser.parse_args()
    for megabytes, builder in itertools.product(options.megabytes, THREAD_BUILDERS):
        with enter_scratch_home(THREADKEEPER_MODEL_DIR=options.model or "") as home, block_worker():
            measure_rotation(builder, megabytes, home)


if __name__ == "__main__":
    main()
