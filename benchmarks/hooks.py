"""Measures the CPU time and peak memory of the hook and of the worker, on Linux, in a scratch home directory.

python -m benchmarks.hooks hook [--cozempic VENV] [--ccusage EXECUTABLE]
python -m benchmarks.hooks worker --clones DIRECTORY
"""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measurement import (
    BASELINE_COMMAND,
    HOOK_RUN_COUNT,
    Usage,
    enter_scratch_home,
    get_median_usage,
    measure_process,
)
from tests.support.config import write_user_config
from tests.support.hooks import HOOK_EXECUTABLE, HookClient, build_lesson, publish_test_findings
from tests.support.transcripts import ClaudeCodeThread
from tests.support.worker import block_worker, stop_worker
from threadkeeper.core.directories import get_cache_directory, get_data_directory, get_state_directory
from threadkeeper.storage.jobs import JobQueue
from training.chat_logs import read_exchanges

THREAD_BYTES = 113_000_000
LARGE_THREAD_FACTOR = 9
PEER_RUN_COUNT = 3
TURN_COUNT = 100
LOGS_PATH = Path(__file__).with_name("data") / "real_logs.json"
EVENTS = {
    "SessionStart": {"source": "resume"},
    "UserPromptSubmit": {"prompt": "Continue with the next step, please."},
    "Stop": {},
    "PreCompact": {},
}
INSTRUCTIONS = "# Rules\n\n" + "".join(
    f"- {rule}\n"
    for rule in (
        "Run the tests before each commit.",
        "Keep functions short.",
        "Write commit subjects in the imperative.",
        "Never edit generated files.",
        "Ask before adding a dependency.",
    )
)


def build_thread(workspace: Path) -> ClaudeCodeThread:
    thread = ClaudeCodeThread(workspace)
    for index in itertools.count():
        thread.add_user_message(f"Look at module {index} and fix its tests.")
        for _ in range(10):
            thread.add_shell_command("cat module.py", "def compute(value):\n    return value + 1\n" * 250)
        thread.add_reply("The tests pass now.")
        if thread.path.stat().st_size >= THREAD_BYTES:
            break
    return thread


def measure_hook(label: str, thread: ClaudeCodeThread, event_name: str, *, is_first_call: bool = False) -> None:
    """Each call is for a thread ID that was never seen, and alternates with the baseline. A worker's start counts."""
    baselines, usages = [], []
    for _ in range(HOOK_RUN_COUNT):
        for directory in (get_cache_directory(), get_data_directory(), get_state_directory()) if is_first_call else ():
            shutil.rmtree(directory, ignore_errors=True)
        payload = HookClient(thread.workspace, None, thread.path).build_payload(event_name, **EVENTS[event_name])
        baselines.append(measure_process(BASELINE_COMMAND))
        usages.append(measure_process([HOOK_EXECUTABLE, "claude-code"], payload))
        stop_worker()
        JobQueue().connection.execute("DELETE FROM jobs")
    usage, baseline = get_median_usage(usages), get_median_usage(baselines)
    ratio = usage.cpu_seconds / baseline.cpu_seconds
    print(f"{label:<36}{usage}  {ratio:.2f} x the baseline's {baseline.cpu_seconds * 1000:.1f} ms")


def measure_peer(label: str, command: Sequence[str], thread: ClaudeCodeThread, event_name: str) -> None:
    """Each call follows one more turn."""
    model = {"id": thread.model, "display_name": "Opus"}
    directories = dict.fromkeys(("current_dir", "project_dir"), str(thread.workspace))
    client = HookClient(thread.workspace, thread.id, thread.path)
    payload = client.build_payload(event_name, model=model, workspace=directories)
    usages = []
    for _ in range(PEER_RUN_COUNT):
        thread.add_exchange("Continue.")
        os.utime(thread.path)
        usages.append(measure_process(command, payload))
    print(f"{label:<36}{get_median_usage(usages)}")


def run_hook_benchmark(workspace: Path, cozempic: Path | None, ccusage: Path | None) -> None:
    thread = build_thread(workspace)
    for event_name in EVENTS:
        measure_hook(f"113 MB {event_name}", thread, event_name)
    measure_hook("113 MB, first call ever", thread, "UserPromptSubmit", is_first_call=True)
    client = HookClient(workspace, thread.id, thread.path)
    payload = {key: value for key, value in client.build_payload("").items() if value}
    usages = [
        measure_process([HOOK_EXECUTABLE, "claude-code", "--status-line"], payload) for _ in range(HOOK_RUN_COUNT)
    ]
    print(f"{'113 MB status line':<36}{get_median_usage(usages)}")
    if cozempic:
        [path] = cozempic.glob("lib/*/site-packages/cozempic/data/hooks.json")
        script = json.loads(path.read_bytes())["hooks"]["Stop"][0]["hooks"][0]["command"]
        variables = [f"PATH={cozempic / 'bin'}:{os.defpath}", "COZEMPIC_NO_AUTO_UPDATE=1", "COZEMPIC_NO_TELEMETRY=1"]
        measure_peer("113 MB cozempic Stop hook", ["env", *variables, "sh", "-c", script], thread, "Stop")
    if ccusage:
        measure_peer("113 MB ccusage status line", [str(ccusage), "statusline", "--offline"], thread, "Status")
    content = thread.path.read_bytes()
    with thread.path.open("ab") as stream:
        stream.writelines([content] * (LARGE_THREAD_FACTOR - 1))
    for event_name in EVENTS:
        measure_hook(f"1 GB {event_name}", thread, event_name)
    write_user_config("owners: [4242]\nexclude: [~/private]\n")
    lessons = (build_lesson(workspace, f"k{index:04}", "Give the conclusion first. " * 8) for index in range(100))
    publish_test_findings(workspace, *lessons)
    measure_hook("1 GB, a config and 100 open lessons", thread, "UserPromptSubmit")
    write_user_config("owners: [4242]\n")
    usage = measure_process([HOOK_EXECUTABLE, "claude-code"], client.build_payload("Stop"))
    print(f"{'1 GB, a changed config':<36}{usage}")
    stop_worker()


def read_real_turns(clones_directory: Path) -> Iterator[tuple[str, str]]:
    for entry in json.loads(LOGS_PATH.read_bytes()):
        for exchange in read_exchanges(clones_directory, entry):
            yield exchange.user_text, exchange.reply or "OK."


def run_worker_benchmark(workspace: Path, clones_directory: Path) -> None:
    """Replay real turns into one thread, and run one worker process after each."""
    (workspace / "CLAUDE.md").write_text(INSTRUCTIONS, encoding="utf-8")
    thread, usages = ClaudeCodeThread(workspace, age_seconds=600), []
    client = HookClient(workspace, thread.id, thread.path)
    for request, reply in itertools.islice(read_real_turns(clones_directory), TURN_COUNT):
        thread.add_exchange(request, reply)
        with block_worker():
            client.run_turn(request)
        usages.append(measure_process([sys.executable, "-P", "-m", "threadkeeper.worker"]))
    for label, select in (("median", statistics.median), ("mean", statistics.mean), ("maximum", max)):
        print(f"{len(usages)} turns, {label:<10}{Usage(*map(select, zip(*usages, strict=True)))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("subject", choices=["hook", "worker"])
    for option in ("--cozempic", "--ccusage", "--clones"):
        parser.add_argument(option, type=lambda path: Path(path).absolute())
    arguments = parser.parse_args()
    if arguments.subject == "worker" and not (arguments.clones and os.environ.get("THREADKEEPER_MODEL_DIR")):
        parser.error("the worker benchmark needs --clones and THREADKEEPER_MODEL_DIR")
    with enter_scratch_home(CLAUDE_CODE_ENTRYPOINT="cli") as home:
        subprocess.run(["git", "init", "--quiet", workspace := home / "shop"], check=True)
        os.chdir(workspace)
        if arguments.subject == "hook":
            run_hook_benchmark(workspace, arguments.cozempic, arguments.ccusage)
        else:
            run_worker_benchmark(workspace, arguments.clones)


if __name__ == "__main__":
    main()
