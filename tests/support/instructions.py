"""Builds workspaces with instruction and settings files, and loads them."""

import json
import subprocess
import time

from threadkeeper.core.paths import shorten_path
from threadkeeper.core.text_files import FileView
from threadkeeper.core.threads import Thread
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.instructions import build_load_context, build_snapshot, collect_configuration_findings
from threadkeeper.runtimes.registry import load_instructions_module, load_rule_source_module


def write_files(directory, contents):
    """Write each value of `contents` below `directory`. A dictionary is written as JSON with one item per line."""
    for name, content in contents.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content, indent=2) if isinstance(content, dict) else content
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def run_git(directory, *arguments):
    subprocess.run(["git", "-C", directory, *arguments], check=True, capture_output=True)


def commit_files(directory, contents=None):
    write_files(directory, contents or {})
    run_git(directory, "add", "--all")
    run_git(directory, "commit", "--allow-empty", "--message", "Change files")


def load_instructions(runtime, workspace, launch_directory=None, edits=()):
    context = build_load_context(str(workspace), FileView(edits), launch_directory and str(launch_directory))
    return load_rule_source_module(runtime).load_instructions(context)


def load_files_by_name(runtime, workspace, launch_directory=None):
    files = load_instructions(runtime, workspace, launch_directory).files
    return {shorten_path(file.path, str(workspace)): file for file in files}


def list_loaded_names(runtime, workspace, launch_directory=None):
    return list(load_files_by_name(runtime, workspace, launch_directory))


def list_problems(runtime, workspace):
    return [
        (problem.cause, shorten_path(problem.path, str(workspace)), problem.line, problem.is_certain)
        for problem in load_instructions(runtime, workspace).problems
    ]


def list_targets(runtime, workspace, scope):
    context = build_load_context(str(workspace), FileView())
    return load_instructions_module(runtime).list_persistence_targets(context, scope)


def build_thread(runtime, workspace, launch_directory=None):
    return Thread(
        runtime=runtime,
        id=f"{runtime}-thread",
        path=str(workspace / "thread.jsonl"),
        workspace=str(workspace),
        project=str(workspace),
        launch_directory=str(launch_directory or workspace),
        principal="local",
        sources=[],
        updated_at=time.time(),
    )


def collect_findings(workspace, kind, threads=()):
    context = Context(use_model=False)
    findings = collect_configuration_findings(context, build_snapshot(context, str(workspace), list(threads)))
    return [finding for finding in findings if finding.kind == kind]
