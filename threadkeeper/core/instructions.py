"""Instruction files as a runtime loads them, and the statements in them. Lines are 1-based."""

from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from threadkeeper.core.formatting import Text

type Layer = Literal["managed", "user", "project", "local", "memory"]
"""`managed` and `user` apply to every workspace; `project` is shared with the team; the others are private."""

type Scope = Literal["project", "user", "team"]
"""Where `fix` persists a lesson."""
SCOPES: tuple[Scope, ...] = get_args(Scope.__value__)

type LineRange = tuple[int, int]
"""The first and the last line."""

type StatementForm = Literal["paragraph", "item", "step", "row", "command"]
"""`step` is an item of a numbered list, and `command` is a line of a code block."""


class InstructionFile(Struct, frozen=True, kw_only=True):
    path: str
    text: str
    """The whole file as `decode_text` returns it: without a BOM, and with LF or CRLF line endings."""
    layer: Layer
    runtimes: tuple[str, ...]
    """The runtimes and editors that load it."""
    path_scopes: tuple[str, ...] = ()
    """Globs relative to the workspace, if it loads only for matching files."""
    is_on_demand: bool = False
    """The agent reads it only when it chooses to, as with a memory topic file."""
    is_owner_only: bool = False
    """It does not load in a group chat."""
    unloaded_ranges: tuple[tuple[int, int], ...] = ()
    """Inclusive line ranges that a load limit cuts."""
    modified_at: float = 0.0

    def merge_with(self, other: InstructionFile) -> InstructionFile:
        """Combine two ways in which this file loads: the wider scope applies, and so does every load limit."""
        scopes = self.path_scopes and other.path_scopes and (*self.path_scopes, *other.path_scopes)
        return replace(
            self,
            layer=other.layer if other.layer == "user" and self.layer != "managed" else self.layer,
            runtimes=tuple(dict.fromkeys((*self.runtimes, *other.runtimes))),
            path_scopes=tuple(dict.fromkeys(scopes)),
            is_on_demand=self.is_on_demand and other.is_on_demand,
            is_owner_only=self.is_owner_only or other.is_owner_only,
            unloaded_ranges=tuple(sorted({*self.unloaded_ranges, *other.unloaded_ranges})),
        )


class LoadProblem(Struct, frozen=True, kw_only=True):
    """Text that its author expects to take effect, and that does not."""

    cause: Literal["limit", "disabled", "broken-import", "broken-link", "unreadable"]
    path: str
    line: int
    quote: str
    message: Text
    advice: Text
    """What the user can do about it."""
    is_certain: bool = True
    target: str = ""
    """The path in a broken import or link."""


class InstructionSet(Struct, kw_only=True):
    """What one runtime loads in one launch directory, in load order."""

    files: list[InstructionFile] = []
    problems: list[LoadProblem] = []


class Statement(Struct, frozen=True, kw_only=True):
    """One rule or fact: a sentence of a paragraph or list item, or a table row."""

    path: str
    line: int
    end_line: int
    start: int
    end: int
    """`start` and `end` are character offsets into the file's `text`."""
    text: str
    headings: tuple[str, ...] = ()
    lead_ins: tuple[str, ...] = ()
    """The text that introduces the enclosing lists, outermost first."""
    form: StatementForm = "item"
    block_line: int = 0
    """The first line of its paragraph, row or code block."""
    comment: str = ""
    """The HTML comments in its paragraph and directly before it."""
    is_lead_in: bool = False
    """It introduces other statements, which lose their context without it."""
    is_obsolete: bool = False
    """Struck through, or marked as history or as superseded."""
    is_example: bool = False
    is_loaded: bool = True
    layer: Layer = "project"
    runtimes: tuple[str, ...] = ()
    path_scopes: tuple[str, ...] = ()

    @property
    def contextual_text(self) -> str:
        """The text in the form that the model was trained on: `[Heading › Lead-in] text`."""
        context = " › ".join((*self.headings[-2:], *self.lead_ins[-1:]))
        text = self.text.replace("**", "")
        return f"[{context}] {text}" if context else text


def covers_statement(survivor: Statement, removed: Statement) -> bool:
    """Return whether `survivor` loads in every workspace, path and runtime in which `removed` does."""
    if not survivor.is_loaded or not set(removed.runtimes) <= set(survivor.runtimes):
        return False
    if removed.layer == "managed" or (removed.layer == "user" and survivor.layer not in ("managed", "user")):
        return False
    if not survivor.path_scopes:
        return True
    return bool(removed.path_scopes) and all(
        any(_covers_glob(outer, inner) for outer in survivor.path_scopes) for inner in removed.path_scopes
    )


def _covers_glob(outer: str, inner: str) -> bool:
    directory = outer.removesuffix("/*").removesuffix("**")
    return outer == inner or (outer.endswith(("**", "**/*")) and inner.startswith(directory))
