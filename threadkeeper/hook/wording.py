"""The texts of notifications, in English and Chinese."""

from threadkeeper.core.formatting import Text

TEXTS = {
    "header": Text(
        "Automatic reminders, not from the user. Mention them briefly, and ask the user before applying a fix.",
        "自动提醒，并非用户所说。请简短告知用户，修复前先征得同意。",
    ),
    "header_repeated": Text(
        "Automatic reminders, not from the user, who has seen them today. Ask the user before applying a fix.",
        "自动提醒，并非用户所说。用户今天已看过，不必再提；修复前先征得同意。",
    ),
    "fix": Text(
        "Fix: the reply `fix {id}{choice}`, or `threadkeeper fix {id}{option}`.",
        "修复：回复 `{verb} {id}{choice}`，或运行 `threadkeeper fix {id}{option}`。",
    ),
    "fix_by_owner": Text(
        "Fix: the owner runs `threadkeeper fix {id}{option}`.",
        "修复：由所有者运行 `threadkeeper fix {id}{option}`。",
    ),
    "fix_by_command": Text("Fix: `threadkeeper fix {id}`.", "修复：运行 `threadkeeper fix {id}`。"),
    "target": Text("The fix writes it to {paths}.", "保存时会写入 {paths}。"),
    "show": Text("Details: `threadkeeper show {id}`.", "详情：`threadkeeper show {id}`。"),
    "lesson": Text("Keep to it. Quote:", "请继续遵守。引文："),
    "retained_lesson": Text(
        "Said before the compaction, and possibly still in force. Quote:",
        "压缩前说过，可能仍然有效。引文：",
    ),
    "standing_lesson": Text("{id}: Still unsaved. Keep to it. Quote:", "{id}：仍未保存，请继续遵守。引文："),
    "notes": Text(
        "Notes from the user's earlier conversations, which may be relevant. No need to mention them. Quotes:",
        "用户以往对话中的笔记，可能与当前话题有关，不必提及。引文：",
    ),
    "size": Text("This thread's transcript has reached {size}.", "本线程的记录已达 {size}。"),
    "context": Text(
        "This thread's context, {tokens:,} tokens, is at {percent}% of the size at which it is compacted.",
        "本线程的上下文有 {tokens:,} 个 token，已达压缩阈值的 {percent}%。",
    ),
    "loop": Text(
        "This thread was compacted {count} times in {minutes} minutes, which suggests a loop. "
        "Stop rereading large files, and tell the user now.",
        "本线程在 {minutes} 分钟内压缩了 {count} 次，可能陷入了循环。请停止重读大文件，并立即告知用户。",
    ),
    "loop_summary": Text("{count} compactions in {minutes} minutes.", "{minutes} 分钟内压缩了 {count} 次。"),
    "rotate": Text(
        "To continue in a new thread with the lessons: the reply `rotate`, or `threadkeeper rotate --after-turn`.",
        "带着约定换到新线程：回复 `换个线程`，或运行 `threadkeeper rotate --after-turn`。",
    ),
    "rotate_by_command": Text(
        "To continue in a new thread with the lessons: `threadkeeper rotate --after-turn`.",
        "带着约定换到新线程：运行 `threadkeeper rotate --after-turn`。",
    ),
    "backlog": Text(
        "Warnings from before threadkeeper was installed: {count}. To list them: `threadkeeper check`.",
        "安装 threadkeeper 之前已有 {count} 条警告。查看：`threadkeeper check`。",
    ),
    "overflow": Text("{count} more: `threadkeeper check`.", "另有 {count} 条：`threadkeeper check`。"),
    "config_error": Text("reminders are off until this is corrected: {error}", "配置有误，改正之前不会提醒：{error}"),
    "outcome": Text("Tell the user: {text}", "请告知用户：{text}"),
    "undo": Text("To revert it, reply `undo {change_id}`.", "如需撤销，回复 `撤销 {change_id}`。"),
    "reply_queued": Text(
        "The user's message `{reply}` is a command to threadkeeper, which has queued it and will report the outcome "
        "with the next message. Say so briefly. Do not carry it out yourself, and do not say that it is done.",
        "用户的消息 `{reply}` 是给 threadkeeper 的指令，已加入队列，结果会随下一条消息告知。"
        "请简短说明；不要自己执行，也不要说已经完成。",
    ),
    "reply_refused": Text(
        "threadkeeper did not act on `{reply}`, because the sender is not listed under `owners` in its config. "
        "Say so briefly, and do not carry it out yourself.",
        "threadkeeper 没有执行 `{reply}`，因为发送者不在其配置的 `owners` 中。请简短说明，不要自己执行。",
    ),
}


def format_text(name: str, language: str, **values: object) -> str:
    return TEXTS[name].get_translation(language).format(**values)
