"""One line per finding for injection into a thread. Unlike a finding's message, it holds no text of the repository."""

import re

from threadkeeper.core.findings import Finding, PersistLesson, RemoveCopies, RemoveStatement, RotateThread
from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import LineRange
from threadkeeper.core.paths import shorten_path

MAX_PATH_LENGTH = 80
THREAD_ID_PREFIX_LENGTH = 8

_TEMPLATES = {
    "unpersisted-commitment": Text("No instruction file holds this lesson.", "这条约定还没有写入指令文件。"),
    "superseded-rule": Text("The rule at {0} is superseded by {1}.", "{0} 的规则已被 {1} 取代。"),
    "conflicting-rules": Text(
        "The rules at {0} (N=1) and {1} (N=2) conflict; the user chooses the N that stays.",
        "{0}（N=1）与 {1}（N=2）的规则冲突，由用户选择保留哪一条（N）。",
    ),
    "duplicate-rule": Text("The rule at {0} duplicates {1}.", "{0} 的规则与 {1} 重复。"),
    "expired-rule": Text("The rule at {0} has expired.", "{0} 的规则已过期。"),
    "stale-reference": Text("{0} names a path or script that no longer exists.", "{0} 提到的路径或脚本已不存在。"),
    "shadowed-setting": Text("The setting at {0} has no effect.", "{0} 的设置没有生效。"),
    "unloaded-rule": Text("The text at {0} is not loaded.", "{0} 的内容不会被加载。"),
    "thread-size": Text("Thread {thread} is large enough to rotate.", "线程 {thread} 过大，建议换新线程。"),
    "compaction-cost": Text(
        "Thread {thread} is compacted often enough that a new one would cost less.",
        "线程 {thread} 压缩频繁，换新线程更省时间和费用。",
    ),
}
_REMOVAL = Text(" The fix removes {0}.", "修复会删除 {0}。")
_REPLACEMENT = Text(" The fix replaces the rule at {0} with it.", "保存时会替换 {0} 的规则。")
_USER_SCOPE = Text(" The fix saves it for all projects.", "保存后对所有项目生效。")


def summarize_finding(finding: Finding) -> Text:
    """Return what is wrong and what the fix changes."""
    locations = [format_location(item.path, finding.workspace, item.line) for item in finding.evidence]
    thread = finding.fix.thread_id if isinstance(finding.fix, RotateThread) else "".join(finding.thread_ids[:1])
    effect, target = Text("", ""), None
    match finding.fix:
        case RemoveStatement(statements=statements, outdated_index=int(index)):
            effect, target = _REMOVAL, statements[index]
        case RemoveCopies():
            effect = _REMOVAL
        case PersistLesson(replaces=old) if old:
            effect, target = _REPLACEMENT, old
        case PersistLesson(scope="user"):
            effect = _USER_SCOPE
    target_location = target and format_location(target.path, finding.workspace, target.line)
    if isinstance(finding.fix, RemoveCopies):
        target_location = format_line_ranges(finding.fix.path, finding.workspace, finding.fix.copies)
    english, chinese = (
        template.format(locations[0], locations[min(1, len(locations) - 1)], thread=thread[:THREAD_ID_PREFIX_LENGTH])
        + suffix.format(target_location)
        for template, suffix in zip(_TEMPLATES[finding.kind], effect, strict=True)
    )
    return Text(english, chinese)


def format_line_ranges(path: str, workspace: str, line_ranges: tuple[LineRange, ...]) -> str:
    return f"{format_location(path, workspace)}:{','.join(f'{first}-{last}' for first, last in line_ranges)}"


def format_location(path: str, workspace: str, line: int | None = None) -> str:
    """A repository chooses its file names, so a name is shortened, and one that could pass for prose is quoted."""
    name = shorten_path(path, workspace)
    name = name if len(name) <= MAX_PATH_LENGTH else f"…{name[-MAX_PATH_LENGTH:]}"
    if not re.fullmatch(r"[\w./~:\\…-]+", name):
        name = f"`{re.sub(r'[`\r\n]', '?', name)}`"
    return name if line is None else f"{name}:{line}"
