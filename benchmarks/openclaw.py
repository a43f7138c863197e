"""Times `status`, message indexing and the hook on generated OpenClaw threads, on Linux.

python -m benchmarks.openclaw
"""

import uuid
from pathlib import Path

from benchmarks.measurement import enter_scratch_home
from benchmarks.runtimes import PROMPT, RUN_COUNT, measure_hooks, measure_status
from benchmarks.threads import INDEX, MEGABYTE, Runner, grow_thread
from tests.support.openclaw import OpenClawFileThread, OpenClawThread
from threadkeeper.runtimes.openclaw.rows import SessionRows
from threadkeeper.runtimes.shared.databases import RuntimeDatabase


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


def measure_thread_hooks(thread: OpenClawFileThread) -> None:
    measure_hooks(
        "openclaw", {hook: thread.build_payload(hook, PROMPT) for hook in ("before_prompt_build", "agent_end")}
    )


def run_benchmarks(home: Path) -> None:
    runner = Runner(home, home, RUN_COUNT)
    print("A file of 400 MB")
    file_thread = OpenClawFileThread(home)
    grow_thread(file_thread, 400 * MEGABYTE)
    measure_thread_hooks(file_thread)
    measure_status(file_thread, runner, file_thread.path)
    file_thread.path.unlink()

    print("113 MB of rows")
    thread = OpenClawThread(home)
    grow_rows(thread, 113 * MEGABYTE)
    measure_thread_hooks(thread)

    grow_rows(thread, 400 * MEGABYTE)
    print(f"400 MB in {thread.line_count:,} rows, {thread.path.stat().st_size / MEGABYTE:.0f} MB on disk")
    export_rows(thread, records_path := home / "rows.jsonl")
    measure_status(thread, runner, records_path)
    records_path.unlink()
    runner.measure_command("first message indexing", INDEX, runner.delete_state)
    runner.measure_command("indexing after a turn", INDEX, lambda: thread.add_exchange("Go on."))

    fill_database(thread, 1000 * MEGABYTE)
    print(f"That thread and copies of it, in a database of {thread.path.stat().st_size / MEGABYTE:,.0f} MB")
    measure_thread_hooks(thread)
    measure_status(thread, runner, None)


def main() -> None:
    with enter_scratch_home() as home:
        run_benchmarks(home)


if __name__ == "__main__":
    main()
