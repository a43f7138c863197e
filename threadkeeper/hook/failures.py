"""What a hook does about a failure, in place of letting it reach the turn."""

from threadkeeper.storage.database import delete_damaged_caches
from threadkeeper.storage.failure_log import log_failure

HOOK_CACHE_NAMES = ("jobs.db", "notifications.db")


def record_failure(error: Exception) -> None:
    log_failure("hook", error)
    delete_damaged_caches(error, HOOK_CACHE_NAMES)
