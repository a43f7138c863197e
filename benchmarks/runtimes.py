"""Times `status`, message indexing and the hook on generated Gemini CLI, OpenCode and pi threads, on Linux.

python -m benchmarks.runtimes [RUNTIME...]
"""

import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from benchmarks.measurement import (
    BASELINE_COMMAND,
    HOOK_RUN_COUNT,
    enter_scratch_home,
    get_median_usage,
    measure_process,
)
from benchmarks.threads import BARE_PYTHON, DECODE_SCRIPT, INDEX, MEGABYTE, STATUS, Runner, grow_thread
from tests.support.gemini_cli import GeminiThread
from tests.support.hooks import HOOK_EXECUTABLE
from tests.support.opencode import OpenCodeThread
from tests.support.pi import PiThread
from tests.support.worker import block_worker

RUN_COUNT = 3
PROMPT = "Continue with the next step, please."
SMALL_SESSION_COUNT = 1000


def build_payloads(thread: Any) -> dict[str, dict[str, object]]:
    """Return the events before and after a turn, by name."""
    path, directory = str(thread.path), str(thread.workspace)
    key, names, fields = {
        "gemini-cli": (
            "hook_event_name",
            ("BeforeAgent", "AfterAgent"),
            {"session_id": thread.id, "transcript_path": path},
        ),
        "opencode": ("event", ("chat.message", "session.idle"), {"sessionID": thread.id}),
        "pi": (
            "event",
            ("before_agent_start", "agent_end"),
            {"sessionId": thread.id, "sessionFile": path, "mode": "tui"},
        ),
    }[thread.runtime]
    return {name: {key: name, "cwd": directory, "prompt": PROMPT, **fields} for name in names}


def measure_hooks(runtime: str, payloads: Mapping[str, object]) -> None:
    """Calls alternate with the baseline. No worker runs, so it never publishes anything about the thread."""
    for hook, payload in payloads.items():
        baselines, usages = [], []
        with block_worker():
            for _ in range(HOOK_RUN_COUNT):
                baselines.append(measure_process(BASELINE_COMMAND))
                usages.append(measure_process([HOOK_EXECUTABLE, runtime], payload))
        usage, baseline = get_median_usage(usages), get_median_usage(baselines)
        print(f"  {hook:<28}{usage}  {usage.cpu_seconds / baseline.cpu_seconds:.2f} x the baseline (target 1.5)")


def measure_status(thread: Any, runner: Runner, records_path: Path | None) -> None:
    if thread.id not in subprocess.check_output(STATUS, env=runner.environment, encoding="utf-8"):
        raise SystemExit(f"`status` does not list thread {thread.id}, so the figures would be invalid")
    first = runner.measure_command("first status", STATUS, runner.delete_state)
    if records_path:
        decoding = runner.measure_command("json.loads pass", [sys.executable, "-c", DECODE_SCRIPT, str(records_path)])
        print(f"  first status / json.loads   {first.cpu_seconds / decoding.cpu_seconds:6.2f} (target 0.4)")
    bare = runner.measure_command("import json, sqlite3", BARE_PYTHON)
    later = runner.measure_command("status after a turn", STATUS, lambda: thread.add_exchange("Go on."))
    print(f"  later status / bare Python  {later.cpu_seconds / bare.cpu_seconds:6.2f} (target 8)")


def measure_status_and_indexing(thread: Any, runner: Runner, records_path: Path | None) -> None:
    measure_status(thread, runner, records_path)
    runner.measure_command("first message indexing", INDEX, runner.delete_state)
    runner.measure_command("indexing after a turn", INDEX, lambda: thread.add_exchange("Go on."))


def benchmark_file(builder: Callable[[Path], Any], home: Path, runner: Runner) -> None:
    thread = builder(home / "shop")
    print(f"A {thread.runtime} file of 400 MB")
    grow_thread(thread, 400 * MEGABYTE)
    measure_hooks(thread.runtime, build_payloads(thread))
    measure_status_and_indexing(thread, runner, thread.path)
    thread.path.unlink()


def measure_session(thread: OpenCodeThread) -> int:
    query = "SELECT (SELECT total(octet_length(data)) FROM message) + (SELECT total(octet_length(data)) FROM part)"
    return int(thread.connection.execute(query).fetchone()[0])


def benchmark_database(home: Path, runner: Runner) -> None:
    """The rest of the 1 GB is other sessions and the table of events, which real databases are mostly made of."""
    thread, records_path = OpenCodeThread(home / "shop"), home / "rows.jsonl"
    runner.environment["OPENCODE_DB"] = str(thread.path)  # The runner redirects the data directory.
    connection = thread.connection
    while (missing_bytes := 400 * MEGABYTE - measure_session(thread)) > 0:
        grow_thread(thread, thread.path.stat().st_size + missing_bytes)
    with records_path.open("w", encoding="utf-8") as stream:
        rows = connection.execute("SELECT data FROM message UNION ALL SELECT data FROM part")
        stream.writelines(f"{data}\n" for (data,) in rows)
    connection.execute("INSERT INTO event SELECT id, session_id, rowid, 'message.part.updated.1', data FROM part")
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    print(f"An OpenCode session of 400 MB in a database of {thread.path.stat().st_size / MEGABYTE:,.0f} MB")
    measure_hooks(thread.runtime, build_payloads(thread))
    measure_status_and_indexing(thread, runner, records_path)
    records_path.unlink()
    for _ in range(SMALL_SESSION_COUNT):
        grow_thread(OpenCodeThread(home / "shop"), 0)
    print(f"With {SMALL_SESSION_COUNT:,} more sessions, {thread.path.stat().st_size / MEGABYTE:,.0f} MB")
    measure_status(thread, runner, None)


def main() -> None:
    with enter_scratch_home() as home:
        runner, selected = Runner(home, home, RUN_COUNT), sys.argv[1:] or ["gemini-cli", "pi", "opencode"]
        for builder in (GeminiThread, PiThread):
            if builder.runtime in selected:
                benchmark_file(builder, home, runner)
        if "opencode" in selected:
            benchmark_database(home, runner)


if __name__ == "__main__":
    main()
