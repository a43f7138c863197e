"""Reports rules and hooks that name a path, package script or make target that the repository no longer has."""

from collections.abc import Callable, Iterable

from threadkeeper.core.findings import Evidence, Finding, Fix, RemoveStatement, ReplaceText, compute_short_id
from threadkeeper.core.formatting import Text
from threadkeeper.core.paths import shorten_path
from threadkeeper.core.references import Reference, Removal
from threadkeeper.core.units import SECONDS_PER_DAY

MAX_CITED_LINES = 5
SAME_CHANGE_SECONDS = SECONDS_PER_DAY
_NOUNS = {"path": ("", ""), "script": ("the package script ", "脚本"), "target": ("the make target ", " make 目标")}


def detect_stale_references(
    workspace: str,
    missing: Iterable[Reference],
    removals: Iterable[Removal],
    get_commit_time: Callable[[Evidence], float],
) -> list[Finding]:
    """Return one finding for each file and removed name.

    No referent of a reference in `missing` exists. `get_commit_time` returns 0 for a line that is not committed.
    """
    by_referent = {removal.referent: removal for removal in removals}
    groups: dict[tuple[str, Removal], list[Reference]] = {}
    for reference in missing:
        removal = next((by_referent[referent] for referent in reference.referents if referent in by_referent), None)
        if removal and not _is_abbreviation(reference, removal):
            groups.setdefault((reference.evidence.path, removal), []).append(reference)
    return [
        _build_finding(workspace, references, removal, min(get_commit_time(item.evidence) for item in references))
        for (_, removal), references in groups.items()
    ]


def _is_abbreviation(reference: Reference, removal: Removal) -> bool:
    """`config.py` still identifies a file that moved to `src/config.py`, and another package can have the script."""
    is_bare = removal.referent.kind != "path" or "/" not in removal.referent.name
    return removal.has_namesake and is_bare and not reference.is_anchored and not reference.text.startswith("./")


def _build_finding(workspace: str, references: list[Reference], removal: Removal, written_at: float) -> Finding:
    first, referent = references[0], removal.referent
    file_name = shorten_path(first.evidence.path, workspace)
    noun, noun_zh = _NOUNS[referent.kind]
    change, change_zh = ("deleted", "删除")
    if removal.new_name:
        change, change_zh = f"renamed to `{removal.new_name}`", f"改名为 `{removal.new_name}`"
    commit = removal.commit[:7]
    when, when_zh = (f"in commit {commit}", f"提交 {commit} ") if commit else ("in the working tree", "工作区")
    subject, subject_zh = (
        (f"A hook in {file_name}", f"{file_name} 中的钩子") if first.is_hook else (file_name, f"{file_name} ")
    )
    is_ambiguous = removal.has_namesake and not removal.new_name and not first.is_anchored
    # Whoever wrote the line well after the removal probably meant something else, such as a file of another project.
    is_ambiguous |= written_at > removal.committed_at + SAME_CHANGE_SECONDS
    fix = _build_fix(first, removal)
    return Finding(
        id=compute_short_id("stale-reference", file_name, referent.kind, referent.name),
        kind="stale-reference",
        severity="hint" if first.is_on_demand or is_ambiguous else "warning",
        workspace=workspace,
        message=Text(
            f"{subject} names {noun}`{referent.name}`, which was {change} {when}.",
            f"{subject_zh}引用了{noun_zh} `{referent.name}`，但它已在{when_zh}中被{change_zh}。",
        ),
        evidence=tuple(dict.fromkeys(reference.evidence for reference in references))[:MAX_CITED_LINES],
        fix=fix,
        advice=None
        if fix
        else Text(f"Update or remove the reference to `{referent.name}`.", f"更新或删除对 `{referent.name}` 的引用。"),
        details={"name": referent.name, "new_name": removal.new_name, "commit": removal.commit or None},
    )


def _build_fix(reference: Reference, removal: Removal) -> Fix | None:
    if removal.new_name is None:
        statement = None if removal.has_namesake else reference.statement
        return RemoveStatement(statements=(statement,)) if statement else None
    prefix, name, suffix = reference.text.rpartition(removal.referent.name)
    # A file name with shell syntax must not enter a command, nor one with a space a rule.
    if not name or not all(character.isalnum() or character in "_-.:/@+[]" for character in removal.new_name):
        return None
    prefix = "npm run " if prefix == "npm " else prefix  # Only `test` and `start` work without `run`.
    return ReplaceText(
        path=reference.evidence.path,
        line=reference.evidence.line,
        old_text=reference.text,
        new_text=prefix + removal.new_name + suffix,
    )
