"""Measures processes in a scratch home directory, on Linux."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from benchmarks.scoring import build_environment
from threadkeeper.storage.failure_log import read_failures

BASELINE_COMMAND = (sys.executable, "-c", "import json,sqlite3")
HOOK_RUN_COUNT = 31
# A process inherits its parent's peak memory, so a minimal interpreter starts the measured one.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
output = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_WRONLY, 0) for descriptor in (1, 2)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], None, file_actions=output), 0)
print(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1000)
sys.exit(status != 0)
"""


class Usage(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        times = f"{self.cpu_seconds * 1000:8.1f} ms CPU {self.wall_seconds * 1000:8.1f} ms wall"
        return f"{times} {self.peak_megabytes:6.0f} MB"


def measure_process(command: Sequence[str], payload: object = None) -> Usage:
    launcher = [sys.executable, "-I", "-S", "-c", LAUNCHER, *command]
    result = subprocess.run(launcher, input=json.dumps(payload), stdout=subprocess.PIPE, encoding="utf-8", check=True)
    return Usage(*map(float, result.stdout.split()))


def get_median_usage(usages: Sequence[Usage]) -> Usage:
    return Usage(*map(statistics.median, zip(*usages, strict=True)))


@contextlib.contextmanager
def enter_scratch_home(**variables: str) -> Iterator[Path]:
    """Yield a temporary home directory, with a cleared environment. Exit if anything has logged a failure."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        home = Path(directory).resolve()
        with mock.patch.dict(os.environ, build_environment(home) | variables, clear=True), contextlib.chdir(home):
            yield home
            if failures := read_failures():
                raise SystemExit(f"the figures are invalid, because of failures: {failures}")
