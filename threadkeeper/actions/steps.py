"""The unit of a change, and its stored form in the journal."""

import importlib

import msgspec
from msgspec import Struct

from threadkeeper.core.errors import StorageError
from threadkeeper.core.formatting import Text
from threadkeeper.pipeline.context import Context

# The module of each Step subclass. Class and field names are part of the journal's format.
STEP_MODULES = {
    "FileStep": "threadkeeper.actions.file_step",
    "CommitmentStep": "threadkeeper.actions.persist",
    "ArchiveStep": "threadkeeper.actions.rotation.archive_step",
    "RestoreStep": "threadkeeper.actions.rotation.archive_step",
    "BookmarkStep": "threadkeeper.actions.rotation.bookmark_steps",
    "LineageStep": "threadkeeper.actions.rotation.bookmark_steps",
    "BridgeStep": "threadkeeper.actions.rotation.bookmark_steps",
    "QueuedRotationStep": "threadkeeper.actions.rotation.queued_step",
    "ServiceStep": "threadkeeper.actions.watcher_service",
    "NotesStep": "threadkeeper.actions.memory.steps",
    "MarksStep": "threadkeeper.actions.memory.steps",
    "BackupStep": "threadkeeper.actions.memory.steps",
    "DismissalStep": "threadkeeper.actions.dismiss",
}


class Step(Struct, kw_only=True):
    """One reversible effect. A method may assign to the step's fields: the journal stores them afterwards."""

    def describe(self) -> str | Text:
        """Return the preview: a unified diff, a sentence, or nothing."""
        return ""

    def prepare_apply(self, context: Context) -> None:
        """Raise ThreadkeeperError if the step cannot apply. It runs for all steps before any applies."""

    def apply(self, context: Context) -> None:
        raise NotImplementedError

    def prepare_revert(self, context: Context) -> None:
        """Raise ThreadkeeperError if `undo` must be refused. It runs for all steps before any is reverted."""

    def describe_revert(self) -> str | Text:
        """Return the preview of `undo`, after `prepare_revert`."""
        return ""

    def revert(self, context: Context) -> None:
        """Remove the step's effect. It is idempotent, and accepts a step whose `apply` failed or was killed.

        A rollback calls it without `prepare_revert`.
        """
        raise NotImplementedError


class _StoredStep(Struct):
    type: str
    fields: msgspec.Raw


def encode_steps(steps: list[Step]) -> str:
    stored = [_StoredStep(type(step).__name__, msgspec.Raw(msgspec.json.encode(step))) for step in steps]
    return msgspec.json.encode(stored).decode()


def decode_steps(encoded: str) -> list[Step]:
    try:
        return [
            msgspec.json.decode(item.fields, type=getattr(importlib.import_module(STEP_MODULES[item.type]), item.type))
            for item in msgspec.json.decode(encoded, type=list[_StoredStep])
        ]
    except (msgspec.DecodeError, UnicodeDecodeError, KeyError) as error:
        raise StorageError(f"the stored steps are damaged or from a newer version ({error})") from error
