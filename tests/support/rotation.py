"""Threads to rotate, and what the tests observe afterwards."""

import json
import os
from pathlib import Path

from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.runtimes.claude_code.bookmark import get_bookmarked_thread_id
from threadkeeper.storage.jobs import JobQueue
from threadkeeper.worker.runner import JobRunner

LESSON = "From now on, always use pnpm and never npm."
FALSE_CLAIM = "Understood. I have saved this rule to memory."
"""A claimed save makes the preceding message a lesson without the model."""
LATEST_REQUEST = "Now fix the checkout total."
BULK = "An early message that no handoff repeats."


def create_thread(workspace, builder=ClaudeCodeThread, **options):
    thread = builder(workspace, **options)
    thread.add_exchange(BULK)
    thread.add_exchange(LESSON, FALSE_CLAIM)
    thread.add_exchange(LATEST_REQUEST, "The total is fixed.")
    return thread


def get_bookmark(workspace):
    return get_bookmarked_thread_id(str(workspace), None)


def find_transcript(thread_id):
    [path] = Path.home().rglob(f"*{thread_id}.jsonl")
    return path


def read_transcript(thread_id):
    return find_transcript(thread_id).read_text(encoding="utf-8")


def continue_thread(workspace, thread_id, **options):
    """Return a builder that appends to an existing Claude Code thread, as its next turn would."""
    return ClaudeCodeThread(workspace, thread_id=thread_id, age_seconds=0, **options)


def set_process_status(thread_id, status):
    """Make this process pass for a Claude Code process with `status`, or for none."""
    path = Path.home() / ".claude" / "sessions" / f"{os.getpid()}.json"
    path.parent.mkdir(exist_ok=True)
    session = {"pid": os.getpid(), "sessionId": thread_id if status else "", "status": status or "idle"}
    path.write_text(json.dumps(session), encoding="utf-8")


def run_jobs(kind):
    """Run each queued job of `kind` once, in this process and without delay. Return whether one is queued again."""
    queue = JobQueue()
    queue.connection.execute("UPDATE jobs SET not_before = iif(kind = ?, 0, 1e12)", (kind,))
    for _ in [job for job in queue.list_jobs() if job.kind == kind]:
        JobRunner(queue).run_next_job()
    return any(job.kind == kind for job in queue.list_jobs())
