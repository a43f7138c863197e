"""Codex's settings: `config.toml` by layer, `hooks.json`, and command rules of which the strictest wins."""

import ast
import os
import warnings

from threadkeeper.core.formatting import Text, escape_control_characters
from threadkeeper.core.settings import Decision, PermissionRule, SettingsSet
from threadkeeper.runtimes.codex.settings_layers import get_trust_level, list_config_sources
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.settings.documents import SettingsDocument
from threadkeeper.runtimes.shared.settings.files import SettingsSource
from threadkeeper.runtimes.shared.settings.reader import SettingsReader

type Prefix = list[frozenset[str]]
"""The alternatives for each leading argument of a command."""

DECISION_NAMES: dict[str, Decision] = {"allow": "allow", "prompt": "ask", "forbidden": "deny"}
USER_ONLY_KEYS = ("notify",)


def list_settings_paths(context: LoadContext) -> list[str]:
    return [
        source.path
        for config in list_config_sources(context)
        for source in (config, _get_hooks_source(config), *_list_rule_sources(context, config))
    ]


def load_settings(context: LoadContext) -> SettingsSet:
    reader = SettingsReader("Codex", context)
    trust_level = get_trust_level(context)
    rules = []
    is_configured = False
    for source in list_config_sources(context):
        is_project = source.origin.layer == "project"
        document = reader.read_toml(source)
        _read_hooks(reader, _get_hooks_source(source))
        is_configured |= bool(document) and not is_project
        if document and is_project and is_configured and trust_level is None:
            _report_untrusted(reader, document)
        elif document:
            _add_config(reader, document, is_applied=not is_project or trust_level == "trusted")
        if not (is_project and trust_level == "untrusted"):
            rules += [rule for item in _list_rule_sources(context, source) for rule in _read_rules(reader, item)]
    reader.add_overrides(rules, _covers_prefix)
    return reader.result


def _add_config(reader: SettingsReader, document: SettingsDocument, is_applied: bool) -> None:
    ignored_keys = [key for key in USER_ONLY_KEYS if key in document.values and document.source.origin.roots]
    for key in ignored_keys:
        reason = Text("a project cannot set it", "项目配置不能设置它")
        reader.add_ignored_key(
            document,
            (key,),
            reason,
            Text("Move it to the config.toml in Codex's home.", "把它移到 Codex 主目录的 config.toml 里。"),
        )
    reader.add_hook_commands(document)
    if is_applied:
        reader.add_values(document, ignored_keys)


def _report_untrusted(reader: SettingsReader, document: SettingsDocument) -> None:
    for key in list(document.values)[:1]:
        reason = Text("the project is not trusted yet", "该项目尚未被信任")
        advice = Text(
            "Start `codex` in the project and accept its trust prompt.", "在项目里启动 `codex`，并在询问时选择信任。"
        )
        reader.add_ignored_file(document.source, document.get_line((key,)), key, reason, advice)


def _get_hooks_source(config: SettingsSource) -> SettingsSource:
    return config._replace(path=os.path.join(os.path.dirname(config.path), "hooks.json"))


def _read_hooks(reader: SettingsReader, source: SettingsSource) -> None:
    document = reader.read_json(source)
    if document is None:
        return
    reader.add_hook_commands(document)
    for key in [key for key in document.values if key not in ("hooks", "description")][:1]:
        name = escape_control_characters(key)
        reason = Text(f"it has the unknown top-level key {name}", f"它含有未知的顶层键 {name}")
        advice = Text(f"Remove {name}, or move it into `hooks`.", f"删除 {name}，或者把它移到 `hooks` 里。")
        reader.add_ignored_file(source, document.get_line((key,)), name, reason, advice)


def _list_rule_sources(context: LoadContext, config: SettingsSource) -> list[SettingsSource]:
    directory = os.path.join(os.path.dirname(config.path), "rules")
    paths = context.files.list_files(directory, config.origin.roots) if config.origin.allows_path(directory) else []
    return [config._replace(path=path) for path in paths if path.endswith(".rules")]


def _read_rules(reader: SettingsReader, source: SettingsSource) -> list[tuple[Prefix, PermissionRule]]:
    """Starlark's syntax is a subset of Python's. Nothing is evaluated, so rules with computed arguments are skipped."""
    text = reader.read_text(source) or ""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except SyntaxError as error:
        reader.add_syntax_error(source, text, "Starlark", error.lineno or 1, error.msg)
        return []
    except RecursionError, MemoryError:
        return []
    calls = (node.value for node in tree.body if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
    return [rule for call in calls if (rule := _parse_rule(source, call))]


def _parse_rule(source: SettingsSource, call: ast.Call) -> tuple[Prefix, PermissionRule] | None:
    if not (isinstance(call.func, ast.Name) and call.func.id == "prefix_rule"):
        return None
    arguments: dict[str | None, ast.expr] = dict(zip(("pattern", "decision"), call.args, strict=False))
    arguments |= {keyword.arg: keyword.value for keyword in call.keywords}
    try:
        pattern = ast.literal_eval(arguments["pattern"])
        decision = DECISION_NAMES[ast.literal_eval(arguments["decision"]) if "decision" in arguments else "allow"]
        prefix = [frozenset([item] if isinstance(item, str) else item) for item in pattern]
        text = " ".join("|".join(sorted(alternatives)) for alternatives in prefix)
    except KeyError, ValueError, TypeError:
        return None
    text, line = escape_control_characters(text), arguments["pattern"].lineno
    return prefix, PermissionRule(path=source.path, line=line, layer=source.origin.layer, decision=decision, text=text)


def _covers_prefix(general: Prefix, specific: Prefix) -> bool:
    return 0 < len(general) <= len(specific) and all(map(frozenset.issuperset, general, specific, strict=False))
