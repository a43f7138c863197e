"""Asks git whether a missing path, package script or make target once existed, and what became of it."""

import functools
import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from threadkeeper.core.git import run_git
from threadkeeper.core.manifests import MANIFEST_NAMES, parse_manifest
from threadkeeper.core.references import ReferenceKind, Referent, Removal
from threadkeeper.pipeline.repository.working_tree import WorkingTree

MAX_COMMITS = 5_000
MAX_EXAMINED_COMMITS = 30
MAX_RENAME_HOPS = 4
MAX_ARGUMENT_CHARACTERS = 24_000  # Windows limits a command line to 32,767.
UNCOMMITTED = ""


def find_removals(tree: WorkingTree, referents: Sequence[Referent]) -> list[Removal]:
    """Return a Removal for each of the missing `referents` that the last MAX_COMMITS commits had."""
    history = _History(tree)
    paths = [referent for referent in referents if referent.kind == "path"]
    commands = [referent for referent in referents if referent.kind != "path"]
    return [*history.find_path_removals(paths), *history.find_command_removals(commands)]


def _list_prefixes(path: str) -> Iterator[str]:
    while path:
        yield path
        path = posixpath.dirname(path)


class _History:
    def __init__(self, tree: WorkingTree) -> None:
        self.tree = tree
        self._commit_times = {UNCOMMITTED: math.inf}
        self._renames: dict[str, dict[str, str]] = {}

    def find_path_removals(self, referents: Sequence[Referent]) -> Iterator[Removal]:
        commits = self._find_deleting_commits({referent.path for referent in referents})
        ignored = self._find_ignored_paths(list(commits))
        new_paths = self._follow_renames({path: commit for path, commit in commits.items() if path not in ignored})
        for referent in referents:
            if (path := referent.path) in new_paths:
                new_path = new_paths[path]
                yield Removal(
                    referent=referent,
                    commit=commits[path],
                    committed_at=self._commit_times[commits[path]],
                    new_name=new_path and posixpath.relpath(f"/{new_path}", f"/{referent.directory}"),
                    has_namesake=any(f"/{referent.name}{end}" in self._tracked_paths for end in "/\0"),
                )

    def find_command_removals(self, referents: Sequence[Referent]) -> Iterator[Removal]:
        groups: dict[tuple[ReferenceKind, str], list[Referent]] = {}
        for referent in referents:
            groups.setdefault((referent.kind, referent.directory), []).append(referent)
        for (kind, directory), pending in groups.items():
            paths = [posixpath.join(directory, name) for name in MANIFEST_NAMES[kind]]
            current = self.tree.read_definitions(kind, directory)
            for commit, previous in self._list_manifest_versions(kind, paths, [item.name for item in pending]):
                for referent in [item for item in pending if item.name in previous]:
                    pending.remove(referent)
                    definition = previous[referent.name]
                    names = [name for name, value in current.items() if value == definition and name not in previous]
                    new_name = names[0] if len(names) == 1 and definition else None
                    has_namesake = not new_name and self._is_defined_elsewhere(referent)
                    yield Removal(
                        referent=referent,
                        commit=commit,
                        committed_at=self._commit_times[commit],
                        new_name=new_name,
                        has_namesake=has_namesake,
                    )

    def _list_manifest_versions(
        self, kind: ReferenceKind, paths: list[str], names: list[str]
    ) -> Iterator[tuple[str, dict[str, str]]]:
        """Yield each commit that changed a line with one of `names`, and the definitions before it. Newest first."""
        alternatives = "|".join(name.replace(".", r"\.") for name in names)
        pattern = f'"({alternatives})" *:' if kind == "script" else f"^([^:#=]* )?({alternatives})( [^:=]*)?:"
        output = self._run_log(f"--max-count={MAX_EXAMINED_COMMITS}", "--no-textconv", f"-G{pattern}", "--", *paths)
        changes = [(commit, path) for commit, changed in output for path in changed]
        for commit, path in [*dict.fromkeys((UNCOMMITTED, path) for _, path in changes), *changes]:
            text = self._run_git("cat-file", "blob", f"{commit}^:{path}" if commit else f"HEAD:{path}")
            yield commit, parse_manifest(kind, text)

    def _is_defined_elsewhere(self, referent: Referent) -> bool:
        """A script can move to another package or become a dependency's executable, and a target to an include."""
        name = referent.name.replace(".", r"\.")
        if referent.kind == "script":
            pattern, pathspecs = f'"{name}" *:', ["*package.json"]
        else:
            pattern, pathspecs = f"^([^:#=]* )?{name}( [^:=]*)?:", ["*akefile*", "*.mk", "*.make"]
        return bool(run_git(self.tree.workspace, "grep", "--name-only", "-E", "-e", pattern, "--", *pathspecs))

    def _find_deleting_commits(self, paths: set[str]) -> dict[str, str]:
        """Map each of `paths` to the last commit that deleted it, or a file below it."""
        if not paths:
            return {}
        pathspecs = sorted(paths) if sum(len(path) + 1 for path in paths) < MAX_ARGUMENT_CHARACTERS else []
        commits: dict[str, str] = {}
        for commit, deleted in [
            (UNCOMMITTED, self._uncommitted_deletions),
            *self._run_log("--diff-filter=D", "--", *pathspecs),
        ]:
            for path in paths.intersection(prefix for item in deleted for prefix in _list_prefixes(item)):
                commits.setdefault(path, commit)
        return commits

    def _find_ignored_paths(self, paths: list[str]) -> set[str]:
        """An ignored path is generated or private, so its absence means nothing."""
        candidates = [candidate for path in paths for candidate in (path, f"{path}/")]
        output = run_git(self.tree.workspace, "check-ignore", "--no-index", "--", *candidates) if paths else None
        return {line.removesuffix("/") for line in (output or "").splitlines()}

    def _follow_renames(self, commits: dict[str, str]) -> dict[str, str | None]:
        """Map each deleted path to the path that it has now, if any."""
        results: dict[str, str | None] = dict.fromkeys(commits)
        pending = {path: (path, commit) for path, commit in commits.items()}
        for _ in range(MAX_RENAME_HOPS):
            renamed = {path: new for path, item in pending.items() if (new := self._find_new_path(*item))}
            results |= {path: new for path, new in renamed.items() if self.tree.has_path(new)}
            later = self._find_deleting_commits({new for path, new in renamed.items() if not results[path]})
            pending = {path: (new, later[new]) for path, new in renamed.items() if new in later}
        return results

    def _find_new_path(self, path: str, commit: str) -> str | None:
        """A directory was renamed if most of its renamed files kept their relative paths below one new directory."""
        renames = self._list_renames(commit)
        if path in renames:
            return renames[path] or None
        moved = {old.removeprefix(path): new for old, new in renames.items() if old.startswith(f"{path}/")}
        directories = Counter(new.removesuffix(rest) for rest, new in moved.items() if new.endswith(rest))
        return next((name for name, count in directories.items() if count * 2 > len(moved)), None)

    def _list_renames(self, commit: str) -> dict[str, str]:
        """Map each file that `commit` removed to its new path, or to an empty string if it was deleted."""
        if commit not in self._renames and len(self._renames) < MAX_EXAMINED_COMMITS:
            command = ("diff-tree", "-r", f"{commit}^", commit) if commit else ("diff-index", "--cached", "HEAD")
            output = self._run_git(*command, "-z", "-M", "--name-status", "--diff-filter=DR")
            entries = re.findall(r"D\0([^\0]+)\0|R\d+\0([^\0]+)\0([^\0]+)\0", output)
            self._renames[commit] = {deleted or old: new for deleted, old, new in entries}
        return self._renames.get(commit, {})

    @functools.cached_property
    def _uncommitted_deletions(self) -> list[str]:
        options = ("-z", "--name-only", "--no-renames", "--diff-filter=D", "--ignore-submodules")
        # Neither command reads file contents, which could run the repository's filter programs.
        staged = self._run_git("diff-index", "--cached", *options, "HEAD")
        return (staged + self._run_git("ls-files", "-z", "--deleted")).split("\0")

    @functools.cached_property
    def _tracked_paths(self) -> str:
        """Each path, followed by a null character."""
        return self._run_git("ls-files", "-z")

    @functools.cached_property
    def _revision_range(self) -> str:
        boundary = self._run_git("rev-list", "--first-parent", f"--skip={MAX_COMMITS}", "--max-count=1", "HEAD").strip()
        return f"{boundary}..HEAD" if boundary else "HEAD"

    def _run_log(self, *arguments: str) -> list[tuple[str, list[str]]]:
        """Return the matching commits of the first-parent history with their matching paths, newest first."""
        options = ("--first-parent", "-z", "--format=%x01%H%x00%ct", "--name-only", "--no-renames", "--no-follow")
        entries = re.split(
            r"\x01(?=\w{40,64}\0\d+\0)", self._run_git("log", *options, self._revision_range, *arguments)
        )[1:]
        rows = [[field.strip("\n") for field in entry.split("\0") if field] for entry in entries]
        self._commit_times |= {row[0]: float(row[1]) for row in rows}
        return [(row[0], row[2:]) for row in rows]

    def _run_git(self, *arguments: str) -> str:
        return run_git(self.tree.workspace, "--literal-pathspecs", *arguments) or ""
