"""The table of job kinds.

A handler is `handle(context: Context, payload: dict[str, Any]) -> float | None`. It returns None when the job is done,
or the seconds after which it must run again with `payload`, which it may have modified. A job that raises is logged
and dropped. A job runs again after a kill, a repair of the storage or a failed write, so a handler is idempotent. A
handler of background work stops when `context.is_past_deadline()`, which is how a new turn preempts it.
"""

JOB_HANDLERS = {
    "check": "threadkeeper.worker.checks:run_check_job",
    "scan": "threadkeeper.worker.scans:run_scan_job",
    "consolidate": "threadkeeper.worker.consolidations:run_consolidation_job",
    "embed_notes": "threadkeeper.worker.consolidations:run_embedding_job",
    "reply": "threadkeeper.worker.replies:run_reply_job",
    "rotate": "threadkeeper.worker.rotations:run_rotate_job",
    "rotate_automatically": "threadkeeper.worker.rotations:run_automatic_rotation_job",
    "verify_rotation": "threadkeeper.worker.rotations:run_verification_job",
    "restore_bookmark": "threadkeeper.worker.rotations:run_restore_job",
}
"""Maps each kind to its handler, which is imported on use."""
