"""Collects the settings of one runtime."""

import json
import re
import tomllib
from collections.abc import Callable, Container, Sequence

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.formatting import Text, escape_control_characters
from threadkeeper.core.redaction import PLACEHOLDER
from threadkeeper.core.settings import (
    Decision,
    HookCommand,
    IgnoredSettings,
    PermissionOverride,
    PermissionRule,
    SettingsSet,
    SettingValue,
)
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.settings.documents import (
    Keys,
    SettingsDocument,
    parse_json_settings,
    parse_toml_settings,
    walk_scalars,
)
from threadkeeper.runtimes.shared.settings.files import SettingsSource

DECISIONS: tuple[Decision, ...] = ("allow", "ask", "deny")
"""Weakest first."""
MAX_PERMISSION_RULES = 5_000

_SENSITIVE_KEY = r"(?i)env|header|key|token|secret|passw|credential|auth|cookie"
_PLAIN_VALUE = r'true|false|null|[\d.-]{1,10}|"[\w .\[\]/-]{0,40}"'


class SettingsReader:
    def __init__(self, title: str, context: LoadContext) -> None:
        self.context = context
        self.result = SettingsSet(title=title)

    def read_json(self, source: SettingsSource, *, allow_json5: bool = False) -> SettingsDocument | None:
        """Return None if the file is missing or blank. Do the same, and report it, if it is invalid."""
        document = self._read_document(source, "JSON", lambda text: parse_json_settings(source, text, allow_json5))
        for keys, line, later_line in document.duplicates if document else ():
            if not re.match(r"[/_$#]|comment", str(keys[-1])):  # JSON has no comments, so people repeat such keys.
                self.result.ignored.append(
                    IgnoredSettings(
                        path=source.path,
                        lines=(line, later_line),
                        quote=escape_control_characters(f'"{keys[-1]}"'),
                        key=_format_keys(keys),
                        reason=Text(f"line {later_line} sets it again", f"第 {later_line} 行再次设置了它"),
                        advice=Text("Merge the two entries into one.", "把这两项合并为一项。"),
                    )
                )
        return document

    def read_toml(self, source: SettingsSource) -> SettingsDocument | None:
        return self._read_document(source, "TOML", lambda text: parse_toml_settings(source, text))

    def read_text(self, source: SettingsSource) -> str | None:
        try:
            return source.read_text(self.context.files)
        except UnreadableFileError as error:
            reason = Text(f"it cannot be read: {error.cause.en}", f"无法读取该文件：{error.cause.zh}")
            self.add_ignored_file(source, 1, "", reason, Text("Correct the file.", "修正该文件。"))
            return None

    def add_values(self, document: SettingsDocument, skipped_keys: Container[str] = ()) -> None:
        """Add the values outside arrays. Call this for the weakest layer first."""
        for keys, value in walk_scalars(document.values):
            if keys[0] in skipped_keys or keys[0] == "$schema" or any(isinstance(key, int) for key in keys):
                continue
            name, encoded = _format_keys(keys), json.dumps(value, ensure_ascii=False, default=str)
            is_sensitive = re.search(_SENSITIVE_KEY, name) and not isinstance(value, bool)
            shown = encoded if re.fullmatch(_PLAIN_VALUE, encoded) and not is_sensitive else PLACEHOLDER
            self.result.values.append(
                SettingValue(
                    path=document.source.path,
                    line=document.get_line(keys),
                    layer=document.source.origin.layer,
                    key=name,
                    value=encoded,
                    quote=escape_control_characters(document.assignment_format.format(keys[-1], shown)),
                )
            )

    def add_hook_commands(self, document: SettingsDocument, workspace_variables: Sequence[str] = ()) -> None:
        """Add the commands of a workspace's own file. Each of `workspace_variables` holds the workspace's path."""
        if not document.source.origin.roots:
            return
        variables = "|".join(rf"\$\{{?{name}(?::-[^}}]*)?\}}?" for name in workspace_variables)
        root_pattern = rf"\"?(?:{variables or '(?!)'}|\$\(git rev-parse --show-toplevel\))\"?(?=[/ ])"
        sections = {name: document.values.get(name) for name in ("hooks", "statusLine")}
        for keys, value in walk_scalars(sections):
            if isinstance(value, str) and (keys[-1] == "command" or "args" in keys[-2:]):
                text = escape_control_characters(value)
                command = re.sub(root_pattern, ".", text).replace(f"{self.context.workspace}/", "./")
                self.result.commands.append(
                    HookCommand(path=document.source.path, line=document.get_line(keys), text=text, command=command)
                )

    def add_overrides[T](self, rules: Sequence[tuple[T, PermissionRule]], covers: Callable[[T, T], bool]) -> None:
        """Add each rule whose pattern a stricter rule's pattern covers, for runtimes in which the strictest wins."""
        rules = rules[:MAX_PERMISSION_RULES]
        stricter = {
            decision: [item for other in DECISIONS[:index:-1] for item in rules if item[1].decision == other]
            for index, decision in enumerate(DECISIONS)
        }
        for pattern, rule in rules:
            if winner := next((other for general, other in stricter[rule.decision] if covers(general, pattern)), None):
                self.result.overrides.append(PermissionOverride(rule, winner))

    def add_ignored_key(self, document: SettingsDocument, keys: Keys, reason: Text, advice: Text) -> None:
        self.result.ignored.append(
            IgnoredSettings(
                path=document.source.path,
                lines=(document.get_line(keys),),
                quote=str(keys[-1]),
                key=_format_keys(keys),
                reason=reason,
                advice=advice,
            )
        )

    def add_ignored_file(self, source: SettingsSource, line: int, quote: str, reason: Text, advice: Text) -> None:
        self.result.ignored.append(
            IgnoredSettings(path=source.path, lines=(line,), quote=quote, reason=reason, advice=advice)
        )

    def add_syntax_error(self, source: SettingsSource, text: str, language: str, line: int, cause: str) -> None:
        """The quote stops where a value could start, because the value can be a secret."""
        lines = text.rstrip().split("\n")
        line = min(line, len(lines))
        quote = re.sub(r"""^(\W*[\w.$-]{0,40}["']?\s*[:=(]|[^\w"']*).*""", r"\1", lines[line - 1]).strip()
        reason = Text(f"it is not valid {language} ({cause})", f"它不是有效的 {language}")
        self.add_ignored_file(
            source,
            line,
            quote,
            reason,
            Text(f"Correct the syntax at or before line {line}.", f"修正第 {line} 行或它之前的语法错误。"),
        )

    def _read_document(
        self, source: SettingsSource, language: str, parse: Callable[[str], SettingsDocument]
    ) -> SettingsDocument | None:
        text = self.read_text(source)
        if not text or text.isspace():
            return None
        try:
            return parse(text)
        except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
            self.add_syntax_error(source, text, language, error.lineno, error.msg)
        except RecursionError, ValueError:
            self.add_syntax_error(source, text, language, 1, "a value is too large or nested too deeply")
        return None


def _format_keys(keys: Keys) -> str:
    return escape_control_characters(".".join(map(str, keys)))
