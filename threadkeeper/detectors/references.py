"""Extracts the paths, package scripts and make targets that rules and hook commands name.

Extraction is liberal, because only a name that git history confirms is ever reported.
"""

import functools
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from threadkeeper.core.findings import build_evidence
from threadkeeper.core.instructions import InstructionFile, Statement
from threadkeeper.core.paths import is_within, shorten_path
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.references import Reference, ReferenceKind, Referent
from threadkeeper.core.settings import HookCommand

MAX_REMOVABLE_CHARACTERS = 70
MAX_NAME_CHARACTERS = 300
MAX_SOURCE_CHARACTERS = 2_000

_NAME = r"(?P<name>[A-Za-z0-9_][A-Za-z0-9_:.-]*+)(?<![:.])|(?P<unpunctuated>[A-Za-z0-9_][A-Za-z0-9_:.-]*[A-Za-z0-9])"
_COMMANDS: dict[ReferenceKind, str] = {
    "script": rf"(?<![A-Za-z-])(?:npm (?:run(?:-script)? |(?=test|start))|(?:pnpm|yarn) (?:run )?|bun run )(?:{_NAME})",
    "target": rf"(?<![A-Za-z-])make (?:-j ?\d* )?(?:{_NAME})",
}
_CODE_SPAN = r"`([^`\n]+)`"
_PATH = r"(?<![A-Za-z0-9_@.:/~$*{}<>\\=+-])(?:@[A-Za-z]+/|[A-Za-z0-9_.])[A-Za-z0-9_.@+/\[\]-]*+(?![*{<$])"
_NAME_TRIGGER = r"/|\.[\w`.-]|npm |yarn |bun |make "
"""Every name contains it, and most statements do not."""
_NOT_CURRENT = (
    r"(?i)\b(?:removed|deleted|renamed|moved|retired|deprecated|obsolete|replace[sd]|superseded|dropped|archived|gone"
    r"|no longer|used to|former(?:ly)?|previously|legacy|old|was|were|instead of|re-?(?:add|introduce|create)"
    r"|(?:not|never|n't) (?:exist|create|commit|add)|there is no|no (?:separate|more|longer)|e\.g|for example|such as"
    r"|if (?:\S+ ){0,4}(?:exists?|present|missing)|(?:separate|another|other|external) (?:\w+ )?repo\w*"
    r"|optional|creates?|generate[sd]?|write to|save to)\b"
    r"|已?删除|移除|废弃|弃用|不再|曾经|原来|旧的|旧版|改名|重命名|已迁移|不存在|例如|比如|如果有|如有|创建|新建|生成"
    r"|刪除|廢棄|棄用|取代|[範范]例|示例"
)
_PROHIBITION = r"(?i)\b(?:never|not|don't|avoid) (?:use|run|call)\b|禁|不(?:要|能|得|准)(?:使用|用|运行|执行)"
_SECOND_CLAUSE = r"(?i)[,;，；、]|\b(?:and|or|but|then|never|not|don't)\b|并|和|或|然后|不"


class _Name(NamedTuple):
    kind: ReferenceKind
    name: str
    start: int
    end: int
    """The source text from `start` to `end` ends with the name."""


def extract_rule_references(
    workspace: str, files: Iterable[InstructionFile], statements: Iterable[Statement]
) -> list[Reference]:
    """Return the references in the current statements that concern this workspace alone."""
    files_by_path = {file.path: file for file in files if file.layer not in ("user", "managed")}
    statements = [statement for statement in statements if statement.path in files_by_path]
    statement_counts = Counter((statement.path, statement.block_line) for statement in statements)
    references: list[Reference] = []
    for statement in statements:
        if not statement.is_obsolete and (statement.form == "command" or not statement.is_example):
            is_alone = statement_counts[statement.path, statement.block_line] == 1
            references += _read_statement(workspace, files_by_path[statement.path], statement, is_alone)
    return references


def extract_hook_references(commands: Iterable[HookCommand]) -> list[Reference]:
    """A command that tests for a file before it uses the file does not need it."""
    return [
        Reference(
            referents=(Referent(name.kind, "", name.name),),
            text=command.command[name.start : name.end].removeprefix("./"),
            evidence=build_evidence(command.path, command.line, command.text),
            is_anchored=True,
            is_hook=True,
        )
        for command in commands
        if not re.search(r"(?:\[|test) +!? *-[efxd] ", command.command)
        for name in _find_names(command.command, is_command=True)
        if _is_inside_workspace(Referent(name.kind, "", name.name))
    ]


def _read_statement(workspace: str, file: InstructionFile, statement: Statement, is_alone: bool) -> Iterator[Reference]:
    source = file.text[statement.start : statement.end]
    names = list(_find_names(source, is_command=statement.form == "command"))
    if not names:
        return
    prose = source
    for name in names:
        prose = prose[: name.start] + " " * (name.end - name.start) + prose[name.end :]
    if statement.form != "command" and re.search(_NOT_CURRENT, re.sub(_CODE_SPAN, " ", prose)):
        return
    if re.search(_PROHIBITION, prose):
        # A prohibited command or kind of file is expected to be absent.
        names = [name for name in names if name.kind == "path" and "/" in name.name]
        is_alone = False
    is_removable = is_alone and len({name.name for name in names}) == 1 and _is_removable(statement, prose)
    directories = _list_base_directories(workspace, file.path)
    for name in names:
        text = source[name.start : name.end]
        referents = [Referent(name.kind, base, name.name) for base in directories]
        referents = list(filter(_is_inside_workspace, referents))
        is_import = source[name.start - 1 : name.start] == "@" or text.startswith("@")
        if referents and not is_import and redact_secrets(text) == text:
            yield Reference(
                referents=tuple(referents),
                text=text,
                evidence=build_evidence(file.path, statement.line + source.count("\n", 0, name.start), statement.text),
                is_anchored=source.endswith("](", 0, name.start),
                is_on_demand=file.is_on_demand and file.layer == "memory",
                statement=statement if is_removable else None,
            )


def _is_removable(statement: Statement, prose: str) -> bool:
    """`prose` is the statement without its references. A statement is stored with its fix, so it may hold no secret."""
    words = " ".join(re.sub(r"`\s*`", "", prose).split())
    is_simple = len(words.encode()) <= MAX_REMOVABLE_CHARACTERS and "`" not in words
    stored = "\n".join((statement.text, statement.comment, *statement.headings, *statement.lead_ins))
    is_standalone = not statement.is_lead_in and statement.form != "command"
    return is_simple and is_standalone and not re.search(_SECOND_CLAUSE, words) and redact_secrets(stored) == stored


def _find_names(source: str, is_command: bool) -> Iterator[_Name]:
    if not re.search(_NAME_TRIGGER, source):
        return
    spans = [(0, len(source))] if is_command else [match.span(1) for match in re.finditer(_CODE_SPAN, source)]
    if len(source) > MAX_SOURCE_CHARACTERS or (is_command and re.search(r"(?:^|\s)cd (?!\.\s)", source)):
        return
    commands = []
    for kind, pattern in _COMMANDS.items():
        for match in re.finditer(pattern, source):
            is_code = any(start <= match.start() < end for start, end in spans)
            is_elsewhere = re.search(r"\bcd \S|--(?:prefix|filter|workspace|cwd|dir)| -[wC] ", source)
            is_english = (
                kind == "target" and not is_code and not re.search(r"(?i)(?:run|运行|执行) ?$", source[: match.start()])
            )
            if not is_elsewhere and not is_english:
                commands.append(_Name(kind, match["name"] or match["unpunctuated"], *match.span()))
    yield from commands
    unicode_paths = [
        _Name("path", posixpath.normpath(source[start:end]), start, end)
        for start, end in spans
        if re.fullmatch(r"(?=.*[^\x00-\x7f])(?=.*[./])[\w./-]+", source[start:end])
    ]
    yield from unicode_paths
    for match in re.finditer(_PATH, source):
        text = match[0].rstrip(".")
        text = text if text.count("[") == text.count("]") else text.partition("]")[0]
        is_claimed = any(name.start <= match.start() < name.end for name in (*commands, *unicode_paths))
        is_code = any(start <= match.start() < end for start, end in spans)
        # Outside code, a slash alone is too weak: `docs/tests` can mean "docs or tests".
        shape = r"\w/|\.[A-Za-z]\w*$" if is_code else r"\w\.[A-Za-z]\w*$|\w/$|/.*/"
        if not is_claimed and len(text) <= MAX_NAME_CHARACTERS and re.search(shape, text):
            yield _Name("path", posixpath.normpath(text), match.start(), match.start() + len(text))


@functools.lru_cache(maxsize=1)
def _list_base_directories(workspace: str, path: str) -> list[str]:
    """Return the file's directory and its ancestors in the workspace, nearest first."""
    relative_path = shorten_path(path, workspace) if is_within(path, workspace) else ""
    directories = [posixpath.dirname(relative_path)]
    while directories[-1]:
        directories.append(posixpath.dirname(directories[-1]))
    return directories


def _is_inside_workspace(referent: Referent) -> bool:
    return referent.path.split("/")[0] not in (".", "..", ".git") and not referent.name.startswith("/")
