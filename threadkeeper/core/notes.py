"""Notes and profile entries. Times are Unix seconds."""

from typing import Literal

from msgspec import Struct

from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL, Viewer

type NoteState = Literal["active", "review", "superseded"]
"""`search` returns `active` and `review` notes. Hooks inject only `active` ones."""

type NoteKind = Literal["project", "identity", "preference", "goal"]
"""All kinds except `project` describe the user, and enter the profile."""


class Source(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One footnote. With the role `note` it cites a note, whose ID is `message_id` and whose file is `path`."""

    path: str
    line: int = 0
    quote: str = ""
    timestamp: float = 0.0
    thread_id: str = ""
    message_id: str = ""
    role: Literal["user", "assistant", "note", "retraction"] = "user"


class Note(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A note, or with an empty `project` an entry of the profile."""

    id: str
    text: str = ""
    project: str = ""
    principal: str = LOCAL_PRINCIPAL
    kind: NoteKind = "project"
    state: NoteState = "active"
    reason: str = ""
    """The audit's last verdict. It remains when the user reactivates the note, so that the audit does not repeat it."""
    replaced_by: str = ""
    """The ID of the note that superseded this one."""
    reviewed_at: int = 0
    confidence: float = 1.0
    sources: tuple[Source, ...] = ()
    """Oldest first."""
    commitment_ids: tuple[str, ...] = ()
    directories: tuple[str, ...] = ()
    """The directories other than `project` in which it was said. If one of them is excluded, so is the note."""
    is_profiled: bool = False
    """A profile entry was created for it. If the user deletes that entry, no new one is created."""
    is_edited: bool = False
    """The user wrote or reworded `text`."""

    @property
    def note_ids(self) -> tuple[str, ...]:
        """The notes that a profile entry cites."""
        return tuple(source.message_id for source in self.sources if source.role == "note")

    @property
    def mentions(self) -> tuple[Source, ...]:
        """The sources in which the user said it."""
        return tuple(source for source in self.sources if source.role in ("user", "note"))

    @property
    def last_said_at(self) -> float:
        return max((source.timestamp for source in self.mentions), default=0.0)

    @property
    def thread_ids(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(source.thread_id for source in self.mentions if source.thread_id))

    @property
    def speaker_key(self) -> tuple[str, ...]:
        """Equal for notes that may merge with or supersede each other. Each unknown principal is its thread."""
        return (self.principal, *self.thread_ids[:1]) if self.principal == UNKNOWN_PRINCIPAL else (self.principal,)

    def is_visible_to(self, viewer: Viewer) -> bool:
        return all(viewer.can_read(self.principal, thread_id) for thread_id in self.thread_ids or ("",))
