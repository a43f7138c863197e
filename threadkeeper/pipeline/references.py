"""Checks the references of rules and hooks. With no new rule, commit or missing name, it runs no git command."""

import functools
from collections.abc import Sequence

from threadkeeper.core.findings import Evidence, Finding
from threadkeeper.core.references import Reference
from threadkeeper.core.workspace import read_head_signature
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.repository.working_tree import WorkingTree
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot


def collect_reference_findings(
    context: Context, snapshot: WorkspaceSnapshot, hook_references: Sequence[Reference]
) -> list[Finding]:
    workspace, cache = snapshot.workspace, context.result_cache
    head_signature = read_head_signature(workspace)
    if head_signature is None:
        return []
    extract = functools.partial(_extract_references, snapshot)
    references = cache.get_or_compute(f"references:{workspace}", snapshot.fingerprint, list[Reference], extract)
    tree = WorkingTree(workspace)
    missing = [item for item in (*references, *hook_references) if not any(map(tree.has_referent, item.referents))]
    if not missing:
        return []
    detect = functools.partial(_detect_findings, snapshot, tree, missing)
    return cache.get_or_compute(f"stale-references:{workspace}", (head_signature, missing), list[Finding], detect)


def _extract_references(snapshot: WorkspaceSnapshot) -> list[Reference]:
    from threadkeeper.detectors.references import extract_rule_references

    return extract_rule_references(snapshot.workspace, snapshot.files, snapshot.statements)


def _detect_findings(snapshot: WorkspaceSnapshot, tree: WorkingTree, missing: list[Reference]) -> list[Finding]:
    from threadkeeper.detectors.stale_reference import detect_stale_references
    from threadkeeper.pipeline.repository.blame import read_line_commits
    from threadkeeper.pipeline.repository.removals import find_removals

    texts = {file.path: file.text for file in snapshot.files if file.layer == "project"}
    get_line_commits = functools.cache(functools.partial(read_line_commits, snapshot.workspace))

    def get_commit_time(evidence: Evidence) -> float:
        lines = texts.get(evidence.path, "").split("\n")[evidence.line - 1 : evidence.line]
        commit = get_line_commits(evidence.path).get(lines[0].strip()) if evidence.path in texts and lines else None
        return commit.committed_at if commit else 0

    referents = list(dict.fromkeys(referent for reference in missing for referent in reference.referents))
    return detect_stale_references(snapshot.workspace, missing, find_removals(tree, referents), get_commit_time)
