"""Reports settings that have no effect.

Layers exist so that one can override another. An override is therefore a warning only if the losing entry has no
effect anywhere and its author probably expects one.
"""

from collections.abc import Callable, Iterator, Sequence

from threadkeeper.core.findings import Evidence, Finding, build_evidence, compute_short_id
from threadkeeper.core.formatting import Text
from threadkeeper.core.paths import shorten_path
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.settings import IgnoredSettings, PermissionRule, SettingsSet, SettingValue

MAX_CITED_RULES = 5
SAME_EDIT_SECONDS = 60

type ChangeTimeGetter = Callable[[SettingValue], float]


def detect_shadowed_settings(workspace: str, settings: SettingsSet, get_change_time: ChangeTimeGetter) -> list[Finding]:
    """`get_change_time` returns when a value was last written."""
    rules_by_winner: dict[PermissionRule, list[PermissionRule]] = {}
    for override in settings.overrides:
        rules_by_winner.setdefault(override.winner, []).append(override.rule)
    return [
        *(_report_ignored(workspace, settings.title, ignored) for ignored in settings.ignored),
        *(_report_permissions(workspace, settings.title, *item) for item in rules_by_winner.items()),
        *_report_values(workspace, settings, get_change_time),
    ]


def _report_ignored(workspace: str, title: str, ignored: IgnoredSettings) -> Finding:
    name = shorten_path(ignored.path, workspace)
    subject, subject_zh = (f"{ignored.key} in {name}", f"{name} 中的 {ignored.key}") if ignored.key else (name, name)
    return _build_finding(
        workspace,
        ("ignored", name, ignored.key),
        is_warning=True,
        message=Text(
            f"{title} does not apply {subject}, because {ignored.reason.en}.",
            f"{title} 不会应用 {subject_zh}，因为{ignored.reason.zh}。",
        ),
        evidence=[build_evidence(ignored.path, line, ignored.quote or name) for line in ignored.lines],
        advice=ignored.advice,
    )


def _report_permissions(workspace: str, title: str, winner: PermissionRule, rules: list[PermissionRule]) -> Finding:
    rules = sorted(rules, key=lambda rule: not _is_unintended(rule, winner))
    first, others = rules[0], len(rules) - 1
    name, winner_name = shorten_path(first.path, workspace), shorten_path(winner.path, workspace)
    more, more_zh = (f" It overrides {others} more.", f"另有 {others} 条规则同样被覆盖。") if others else ("", "")
    return _build_finding(
        workspace,
        ("permission", winner_name, winner.decision, winner.text),
        is_warning=_is_unintended(first, winner),
        message=Text(
            f"The {first.decision} rule `{first.text}` in {name} has no effect: "
            f"{title} applies the {winner.decision} rule `{winner.text}` in {winner_name}.{more}",
            f"{name} 中的 {first.decision} 规则 `{first.text}` 不生效："
            f"{title} 采用 {winner_name} 中的 {winner.decision} 规则 `{winner.text}`。{more_zh}",
        ),
        evidence=[build_evidence(rule.path, rule.line, rule.text) for rule in (*rules[:MAX_CITED_RULES], winner)],
        advice=Text(
            f"Narrow the {winner.decision} rule, or remove the {first.decision} rule.",
            f"缩小 {winner.decision} 规则的范围，或者删除这条 {first.decision} 规则。",
        ),
    )


def _is_unintended(rule: PermissionRule, winner: PermissionRule) -> bool:
    """A user's rule still applies in other projects, and a team's rule to other users."""
    is_narrower = (rule.layer, winner.layer) in {("user", "project"), ("user", "local"), ("project", "local")}
    return not is_narrower and (rule.decision, winner.decision) != ("ask", "deny")


def _report_values(workspace: str, settings: SettingsSet, get_change_time: ChangeTimeGetter) -> Iterator[Finding]:
    winners = {value.key: value for value in settings.values}
    # Of several losing layers, the strongest is the one that the user most probably expects to apply.
    losers = {
        value.key: value
        for value in settings.values
        if value.value != winners[value.key].value and value.layer != "managed"
    }
    for key, loser in losers.items():
        winner = winners[key]
        is_newer = loser.layer != "user" and get_change_time(loser) > get_change_time(winner) + SAME_EDIT_SECONDS
        name, winner_name = shorten_path(loser.path, workspace), shorten_path(winner.path, workspace)
        age, age_zh = ("an older value in ", "较早的值") if is_newer else ("", "的值")
        is_managed = winner.layer == "managed"
        yield _build_finding(
            workspace,
            ("value", name, winner_name, key),
            is_warning=is_newer or (is_managed and loser.layer != "project"),
            message=Text(
                f"{key} in {name} has no effect here: {settings.title} takes it from {age}{winner_name}.",
                f"{name} 中的 {key} 在此不生效：{settings.title} 采用 {winner_name} 中{age_zh}。",
            ),
            evidence=[build_evidence(value.path, value.line, value.quote) for value in (loser, winner)],
            advice=Text(
                f"Remove {key} from {name}, or ask your administrator to change it.",
                f"从 {name} 中删除 {key}，或者请管理员修改。",
            )
            if is_managed
            else Text(
                f"Remove {key} from {winner_name}, unless the override is intended.",
                f"如果不是有意覆盖，请从 {winner_name} 中删除 {key}。",
            ),
        )


def _build_finding(
    workspace: str,
    identity: tuple[str, ...],
    *,
    is_warning: bool,
    message: Text,
    evidence: Sequence[Evidence],
    advice: Text,
) -> Finding:
    return Finding(
        id=compute_short_id("shadowed-setting", *identity),
        kind="shadowed-setting",
        severity="warning" if is_warning else "hint",
        workspace=workspace,
        message=Text(*map(redact_secrets, message)),
        evidence=tuple(evidence),
        advice=Text(*map(redact_secrets, advice)),
        details={"cause": identity[0]},
    )
