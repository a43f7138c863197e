"""Reads the front matter of a rule file.

Runtimes and editors accept values that are not valid YAML, such as `globs: *.ts,*.tsx`, so this is not a YAML parser.
"""

import re

MAX_EXPANDED_GLOBS = 256

_BLOCK = re.compile(r"---[ \t]*\r?\n(.*?)^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"([\w-]+)[ \t]*:(.*)")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def parse_front_matter(text: str) -> dict[str, str]:
    """Return the top-level fields. The items of a block list are joined by newlines."""
    fields: dict[str, list[str]] = {}
    items: list[str] = []
    for line in block[1].splitlines() if (block := _BLOCK.match(text)) else ():
        if field := _FIELD.match(line):
            items = fields[field[1]] = []
        value = re.split(r"(?:^|\s)#", field[2] if field else line.strip().removeprefix("- "))[0]
        items.append(value.strip().strip("\"'"))
    return {name: "\n".join(filter(None, values)) for name, values in fields.items()}


def parse_globs(value: str) -> tuple[str, ...]:
    """Return the globs of a list or comma-separated `value`, with braces expanded. Empty if they match every file."""
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    items = (item.strip().strip("\"'") for item in _GLOB.findall(value))
    globs = tuple(_anchor_glob(glob) for item in items if item for glob in _expand_braces(item))
    return () if any(glob in ("**/**", "**/*") for glob in globs) else globs


def _anchor_glob(glob: str) -> str:
    """As in `.gitignore`, a glob without a slash matches at any depth, and a directory matches its content."""
    anchored = glob.removeprefix("./").removeprefix("/") if "/" in glob.rstrip("/") else f"**/{glob}"
    return f"{anchored}**" if anchored.endswith("/") else anchored


def _expand_braces(glob: str) -> list[str]:
    pending, expanded = [glob], list[str]()
    while pending and len(expanded) < MAX_EXPANDED_GLOBS:
        current = pending.pop()
        if match := _BRACES.search(current):
            prefix, suffix = current[: match.start()], current[match.end() :]
            pending.extend(prefix + option.strip() + suffix for option in reversed(match[1].split(",")))
        else:
            expanded.append(current)
    return expanded
