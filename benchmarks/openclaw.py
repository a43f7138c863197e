"""Times `status`, message indexing and the hook on generated OpenClaw threads, on Linux.

python -m benchmarks.openclaw
"""

import os
import sys
import tempfile
import uuid
from pathlib import Path

from benchmarks.hooks import BASELINE_COMMAND, HOOK_RUN_COUNT, get_median_usage, measure_process
from benchmarks.threads import BARE_PYTHON, DECODE_SCRIPT, INDEX, MEGABYTE, STATUS, Runner, grow_thread
from tests.support.hooks import HOOK_EXECUTABLE
from tests.support.openclaw import OpenClawFileThread, OpenClawThread
from tests.support.worker import block_worker
from threadkeeper.runtimes.openclaw.rows import SessionRows
from threadkeeper.runtimes.shared.databases import RuntimeDatabase
from threadkeeper.storage.failure_log import read_failures

RUN_COUNT = 3


def grow_rows(thread: OpenClawThread, size_bytes: int) -> None:
    """`size_bytes` counts uncompressed records."""
    while thread.size_bytes < size_bytes:
        grow_thread(thread, thread.path.stat().st_size + 2 * MEGABYTE)


def fill_database(thread: OpenClawThread, size_bytes: int) -> None:
    """Add copies of `thread` as other chats."""
    connection = thread.connection
    while thread.path.stat().st_size < size_bytes:
        copy = OpenClawThread(thread.workspace, key=f"agent:main:telegram:direct:{uuid.uuid4().int}")
        for table, columns, condition in (
            ("transcript_events", "seq, event_json, created_at, event_zstd, event_utf8_bytes, navigation_json", "seq"),
            ("session_transcript_active_events", "active_position, event_seq", "1"),
        ):
            query = f"INSERT INTO {table} SELECT ?, {columns} FROM {table} WHERE session_id = ? AND {condition}"
            connection.execute(query, (copy.id, thread.id))
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def export_rows(thread: OpenClawThread, path: Path) -> None:
    with RuntimeDatabase(str(thread.path)) as database, path.open("wb") as stream:
        records = SessionRows(database, thread.id).read_records((0, thread.line_count))
        stream.writelines(content + b"\n" for _, content in records)


def measure_hooks(thread: OpenClawFileThread) -> None:
    """Calls alternate with the baseline. No worker runs, so it never publishes anything about the thread."""
    for hook in ("before_prompt_build", "agent_end"):
        payload, baselines, usages = thread.build_payload(hook, "Continue with the next step, please."), [], []
        with block_worker():
            for _ in range(HOOK_RUN_COUNT):
                baselines.append(measure_process(BASELINE_COMMAND))
                usages.append(measure_process([HOOK_EXECUTABLE, "openclaw"], payload))
        usage, baseline = get_median_usage(usages), get_median_usage(baselines)
        print(f"  {hook:<28}{usage}  {usage.cpu_seconds / baseline.cpu_seconds:.2f} x the baseline (target 1.5)")


def measure_status(thread: OpenClawFileThread, runner: Runner, records_path: Path | None) -> None:
    first = runner.measure_command("first status", STATUS, runner.delete_state)
    if records_path:
        decoding = runner.measure_command("json.loads pass", [sys.executable, "-c", DECODE_SCRIPT, str(records_path)])
        print(f"  first status / json.loads   {first.cpu_seconds / decoding.cpu_seconds:6.2f} (target 0.4)")
    bare = runner.measure_command("import json, sqlite3", BARE_PYTHON)
    later = runner.measure_command("status after a turn", STATUS, lambda: thread.add_exchange("Go on."))
    print(f"  later status / bare Python  {later.cpu_seconds / bare.cpu_seconds:6.2f} (target 8)")


def run_benchmarks(home: Path) -> None:
    runner = Runner(home, home, RUN_COUNT)
    print("A file of 400 MB")
    file_thread = OpenClawFileThread(home)
    grow_thread(file_thread, 400 * MEGABYTE)
    measure_hooks(file_thread)
    measure_status(file_thread, runner, file_thread.path)
    file_thread.path.unlink()

    print("113 MB of rows")
    thread = OpenClawThread(home)
    grow_rows(thread, 113 * MEGABYTE)
    measure_hooks(thread)

    grow_rows(thread, 400 * MEGABYTE)
    print(f"400 MB in {thread.line_count:,} rows, {thread.path.stat().st_size / MEGABYTE:.0f} MB on disk")
    export_rows(thread, records_path := home / "rows.jsonl")
    measure_status(thread, runner, records_path)
    records_path.unlink()
    runner.measure_command("first message indexing", INDEX, runner.delete_state)
    runner.measure_command("indexing after a turn", INDEX, lambda: thread.add_exchange("Go on."))

    fill_database(thread, 1000 * MEGABYTE)
    print(f"That thread and copies of it, in a database of {thread.path.stat().st_size / MEGABYTE:,.0f} MB")
    measure_hooks(thread)
    measure_status(thread, runner, None)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        home, search_path = Path(directory).resolve(), os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=search_path, HOME=str(home), LANG="C.UTF-8")
        run_benchmarks(home)
        if failures := read_failures():
            raise SystemExit(f"the figures are invalid, because of failures: {failures}")


if __name__ == "__main__":
    main()
