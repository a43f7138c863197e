"""Names in rules and hook commands that refer to something in the repository."""

import posixpath
from typing import Literal

from msgspec import Struct

from threadkeeper.core.findings import Evidence
from threadkeeper.core.instructions import Statement

type ReferenceKind = Literal["path", "script", "target"]
"""A file or directory, a `package.json` script, or a make target."""


class Referent(Struct, frozen=True):
    """What a reference can mean. `name` is relative to `directory`, which is relative to the workspace."""

    kind: ReferenceKind
    directory: str
    name: str

    @property
    def path(self) -> str:
        return posixpath.normpath(f"./{self.directory}/{self.name}")


class Reference(Struct, frozen=True, kw_only=True):
    referents: tuple[Referent, ...]
    """One for each directory that the name can be relative to, most probable first."""
    text: str
    """The name as written, with its command if it is a script or a target."""
    evidence: Evidence
    is_anchored: bool = False
    """It is a link or part of a hook command, so it cannot abbreviate a longer path."""
    is_hook: bool = False
    is_on_demand: bool = False
    statement: Statement | None = None
    """The enclosing statement, if it says nothing that would hold without the reference."""


class Removal(Struct, frozen=True, kw_only=True):
    """Git history shows that `referent` once existed."""

    referent: Referent
    commit: str
    """Empty if the removal is not committed yet."""
    committed_at: float
    new_name: str | None = None
    """Relative to `referent.directory`."""
    has_namesake: bool = False
    """Another path ends with this name, or another manifest defines it."""
