"""Reports instructions that their author expects to take effect, and that no runtime loads."""

from collections.abc import Iterable

from threadkeeper.core.findings import Finding, build_evidence, compute_short_id
from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import LoadProblem
from threadkeeper.core.paths import shorten_path
from threadkeeper.core.redaction import redact_secrets


def detect_unloaded_rules(workspace: str, problems: Iterable[LoadProblem]) -> list[Finding]:
    return [
        Finding(
            id=compute_short_id("unloaded-rule", shorten_path(problem.path, workspace), problem.cause, problem.target),
            kind="unloaded-rule",
            severity="warning" if problem.is_certain else "hint",
            workspace=workspace,
            message=Text(*map(redact_secrets, problem.message)),
            evidence=(build_evidence(problem.path, problem.line, problem.quote),),
            advice=Text(*map(redact_secrets, problem.advice)),
            details={"cause": problem.cause},
        )
        for problem in problems
    ]
