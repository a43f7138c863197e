"""Checks the settings of each runtime. The result is cached until one of its files changes."""

import functools
import os

from msgspec import Struct
from msgspec.structs import replace

from threadkeeper.core.file_signatures import get_file_signature
from threadkeeper.core.findings import Finding
from threadkeeper.core.paths import is_within
from threadkeeper.core.references import Reference
from threadkeeper.core.settings import SettingValue
from threadkeeper.core.text_files import FileView
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.repository.blame import read_line_commits
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.registry import load_settings_module


class SettingsResult(Struct):
    findings: list[Finding] = []
    references: list[Reference] = []
    """What the workspace's hook commands name."""


def check_settings(context: Context, runtime: str, load_context: LoadContext, is_in_use: bool) -> SettingsResult:
    """For a runtime that is not in use, only the workspace's files are reported, as hints."""
    paths = list_settings_paths(runtime, load_context)
    signatures = {path: signature for path in paths if (signature := get_file_signature(path))}
    if not signatures:
        return SettingsResult()
    name = f"settings:{runtime}:{load_context.launch_directory}"
    compute = functools.partial(_compute_result, runtime, load_context)
    result = context.result_cache.get_or_compute(name, signatures, SettingsResult, compute)
    if not is_in_use:
        result.findings = [
            replace(finding, severity="hint")
            for finding in result.findings
            if is_within(finding.evidence[0].path, load_context.workspace)
        ]
    return result


def list_settings_paths(runtime: str, load_context: LoadContext) -> list[str]:
    """Return the settings files of `runtime` that are safe to stat."""
    paths = load_settings_module(runtime).list_settings_paths(load_context)
    return [path for path in paths if not load_context.has_remote_link(path)]


def _compute_result(runtime: str, load_context: LoadContext) -> SettingsResult:
    from threadkeeper.detectors.references import extract_hook_references
    from threadkeeper.detectors.shadowed_setting import detect_shadowed_settings

    workspace = load_context.workspace
    settings = load_settings_module(runtime).load_settings(load_context)
    findings = detect_shadowed_settings(workspace, settings, functools.partial(_get_change_time, workspace))
    # A hook's relative paths start at the launch directory, and references start at the workspace.
    commands = settings.commands if load_context.launch_directory == workspace else []
    return SettingsResult(findings, extract_hook_references(commands))


def _get_change_time(workspace: str, value: SettingValue) -> float:
    """A checkout resets the modification time of a tracked file, so the commit of the line takes precedence."""
    modified_at = os.path.getmtime(value.path)
    if value.layer != "project":
        return modified_at
    line = (FileView().read_text(value.path) or "").split("\n")[value.line - 1]
    commit = read_line_commits(workspace, value.path).get(line.strip())
    return min(commit.committed_at, modified_at) if commit else modified_at
