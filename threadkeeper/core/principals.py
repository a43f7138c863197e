"""Who a thread's user is, and whose words they may see. Hooks import this module.

A principal is `local`, `unknown`, or parts joined by colons: a bridge's bookmark key (`4242:main`) or a channel and
its sender (`telegram:4242`).
"""

LOCAL_PRINCIPAL = "local"
UNKNOWN_PRINCIPAL = "unknown"


def is_owner(principal: str, owners: list[str] | tuple[str, ...]) -> bool:
    """An entry of `owners` matches whole consecutive parts, so `4242` matches `4242:main` and `telegram:4242`."""
    return principal == LOCAL_PRINCIPAL or any(f":{owner}:" in f":{principal}:" for owner in owners)


class Viewer:
    """The reader of a command's output or of a notification.

    `thread_ids` holds the viewer's own thread and the threads that it was rotated from.
    """

    __slots__ = ("is_owner", "principal", "thread_ids")

    def __init__(self, principal: str, owners: list[str] | tuple[str, ...], thread_ids: tuple[str, ...] = ()) -> None:
        self.principal = principal
        self.is_owner = is_owner(principal, owners)
        self.thread_ids = thread_ids

    def can_read(self, principal: str, thread_id: str) -> bool:
        """Return whether the viewer may see what `principal` said in the thread `thread_id`."""
        if self.is_owner:
            return True
        return thread_id in self.thread_ids if principal == UNKNOWN_PRINCIPAL else principal == self.principal
