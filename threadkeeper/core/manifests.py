"""The named commands of a `package.json` or a Makefile."""

import json
import re

from threadkeeper.core.references import ReferenceKind

MANIFEST_NAMES: dict[ReferenceKind, tuple[str, ...]] = {
    "script": ("package.json",),
    "target": ("GNUmakefile", "makefile", "Makefile"),
}
ANY_NAME = "%"
"""Defined by a manifest that accepts every name, or whose names are unknown."""

_MAKE_RULE = r"(?m)^(?P<targets>[^\s:#=][^:#=\n]*)::?(?![:=])(?P<prerequisites>[^#\n]*).*(?P<recipe>(?:\n\t.*)*)"


def parse_manifest(kind: ReferenceKind, text: str) -> dict[str, str]:
    """Map each script or target to its definition."""
    return _parse_package(text) if kind == "script" else _parse_makefile(text)


def _parse_package(text: str) -> dict[str, str]:
    try:
        package = json.loads(text.removeprefix("\ufeff"))
        return {name: str(command) for name, command in package.get("scripts", {}).items()}
    except ValueError, AttributeError, RecursionError:
        return {ANY_NAME: ""}


def _parse_makefile(text: str) -> dict[str, str]:
    definitions: dict[str, str] = {}
    for rule in re.finditer(_MAKE_RULE, text.replace("\r\n", "\n")):
        for target in rule["targets"].split():
            definitions[target] = " ".join((rule["prerequisites"] + rule["recipe"]).split())
    return definitions
