"""Decides whether it looks unintended that one instruction file disables another."""

import os
from collections.abc import Iterable

from threadkeeper.core.formatting import Text
from threadkeeper.core.paths import shorten_path
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader
from threadkeeper.runtimes.shared.origins import Origin

MIN_COPIED_RATIO = 0.7
MIN_INDEPENDENT_LINES = 20


def report_hidden_file(loader: InstructionLoader, path: str, origin: Origin, hiding_path: str, advice: Text) -> None:
    """Report that `hiding_path` disables `path`, unless the loaded files import, link to, mention or copy it."""
    text = None if loader.is_loaded(path) else loader.read_text(path, origin)
    if not text:
        return
    loaded = [file.text for file in loader.files.values() if file.layer in ("project", "local") or not origin.roots]
    hiding = loader.files.get(os.path.realpath(hiding_path))
    hiding_text = hiding.text if hiding else ""
    name, hiding_name = os.path.basename(path), os.path.basename(hiding_path)
    lines = _collect_content_lines([text])
    if not lines or name in hiding_text or len(lines & _collect_content_lines(loaded)) >= MIN_COPIED_RATIO * len(lines):
        return
    if hiding_name in text and len(lines) < MIN_INDEPENDENT_LINES:  # It redirects other agents to `hiding_path`.
        return
    is_independent = len(_collect_content_lines([hiding_text])) >= max(MIN_INDEPENDENT_LINES, len(lines) / 2)
    is_override = "override" in hiding_name and bool(hiding_text.strip())
    shown = shorten_path(hiding_path, loader.context.workspace)
    is_certain = not (is_independent or is_override)
    loader.problems.add_disabled(path, text, Text(f"{shown} exists", f"存在 {shown}"), advice, is_certain)


def _collect_content_lines(texts: Iterable[str]) -> set[str]:
    lines = (line.strip(" \t-*") for text in texts for line in text.splitlines())
    return {line for line in lines if line and not line.startswith(("#", "```"))}
