"""Checks the references of rules and hooks. With no new rule, commit or missing name, it runs no git command."""

from collections.abc import Sequence

from threadkeeper.core.findings import Finding
from threadkeeper.core.references import Reference, Removal
from threadkeeper.core.workspace import read_head_signature
from threadkeeper.detectors.stale_reference import detect_stale_references
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot
from threadkeeper.pipeline.working_tree import WorkingTree


def collect_reference_findings(
    context: Context, snapshot: WorkspaceSnapshot, hook_references: Sequence[Reference]
) -> list[Finding]:
    workspace, cache = snapshot.workspace, context.result_cache
    head_signature = read_head_signature(workspace)
    if head_signature is None:
        return []

    def extract_references() -> list[Reference]:
        from threadkeeper.detectors.references import extract_rule_references

        return extract_rule_references(workspace, snapshot.files, snapshot.statements)

    references = cache.get_or_compute(
        f"references:{workspace}", snapshot.fingerprint, list[Reference], extract_references
    )
    tree = WorkingTree(workspace)
    missing = [item for item in (*references, *hook_references) if not any(map(tree.has_referent, item.referents))]
    referents = list(dict.fromkeys(referent for reference in missing for referent in reference.referents))
    if not referents:
        return []

    def search_history() -> list[Removal]:
        from threadkeeper.pipeline.repository_history import find_removals

        return find_removals(tree, referents)

    removals = cache.get_or_compute(f"removals:{workspace}", (head_signature, referents), list[Removal], search_history)
    return detect_stale_references(workspace, missing, {removal.referent: removal for removal in removals})
