"""Tests whether a path, package script or make target exists now, without running git."""

import functools
import os

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.manifests import ANY_NAME, MANIFEST_NAMES, parse_manifest
from threadkeeper.core.network_paths import has_remote_link
from threadkeeper.core.paths import is_within
from threadkeeper.core.references import ReferenceKind, Referent
from threadkeeper.core.text_files import FileView


class WorkingTree:
    def __init__(self, workspace: str) -> None:
        self.workspace = workspace
        self.read_definitions = functools.cache(self._read_definitions)
        self.has_referent = functools.cache(self._has_referent)

    def has_path(self, path: str) -> bool:
        """A path behind a remote link is assumed to exist."""
        absolute_path = f"{self.workspace}/{path}"
        return has_remote_link(absolute_path, (self.workspace,)) or os.path.lexists(absolute_path)

    def _has_referent(self, referent: Referent) -> bool:
        if referent.kind == "path":
            return self.has_path(referent.path)
        definitions = self.read_definitions(referent.kind, referent.directory)
        return referent.name in definitions or ANY_NAME in definitions

    def _read_definitions(self, kind: ReferenceKind, directory: str) -> dict[str, str]:
        for name in MANIFEST_NAMES[kind]:
            path = os.path.join(self.workspace, directory, name)
            if has_remote_link(path, (self.workspace,)):
                continue
            try:
                is_readable = os.path.exists(path) and is_within(os.path.realpath(path), self.workspace)
                if is_readable and (text := FileView().read_text(path)) is not None:
                    return parse_manifest(kind, text)
            except UnreadableFileError:
                return {ANY_NAME: ""}
        return {}
