"""The status line: the thread's size and context, and the number of warnings. It claims no notification."""

from threadkeeper.core.formatting import Text, format_count, format_size
from threadkeeper.core.hook_event import HookEvent
from threadkeeper.hook.call import LOCK_TIMEOUT_SECONDS, HookCall
from threadkeeper.storage.notifications.store import NotificationStore


def format_status_line(runtime: str, event: HookEvent) -> str:
    store = NotificationStore(LOCK_TIMEOUT_SECONDS)
    call = HookCall(runtime, event, store)
    if call.settings.error or call.is_excluded():
        return ""
    call.identify_viewer(should_query_bridges=False)
    thread = store.threads.get_thread(event.thread_id)
    parts = [Text(f"thread {format_size(call.size_bytes)}", f"线程 {format_size(call.size_bytes)}")]
    if tokens := event.context_tokens or (thread and thread["context_tokens"]):
        limit = f"/{thread['compaction_threshold'] // 1000}k" if thread and thread["compaction_threshold"] else ""
        parts.append(Text(f"{tokens // 1000}k{limit} tokens", f"上下文 {tokens // 1000}k{limit}"))
    if thread and (count := thread["compaction_count"]):
        parts.append(Text(format_count(count, "compaction"), f"压缩 {count} 次"))
    warning_count = sum(
        row["is_warning"] and not row["is_withdrawn"] and call.can_receive(row["principal"], row["thread_ids"].split())
        for row in store.publications.list_findings(call.workspace, event.thread_id)
    )
    if warning_count:
        parts.append(
            Text(
                f"{format_count(warning_count, 'warning')}: threadkeeper check",
                f"{warning_count} 条警告：threadkeeper check",
            )
        )
    call.select_language(thread["language"] if thread else None)
    return " · ".join(part.get_translation(call.language) for part in parts)
