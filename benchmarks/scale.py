"""Times every command, the hook, the worker and the watcher in a generated home directory.

python -m benchmarks.scale --factor 1     # 1,000 threads, 1 GB, one line of 12 MB, 300 rules
python -m benchmarks.scale --factor 10

The threads span a year and 10 workspaces, and the commands run in the one with the rules and the long line.
It needs THREADKEEPER_MODEL_DIR, Linux, and temporary disk space for the threads.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from benchmarks import scoring
from benchmarks.threads import LAUNCH_SCRIPT, MEGABYTE, Usage, grow_thread
from tests.support.hooks import HOOK_EXECUTABLE, HookClient
from tests.support.transcripts import THREAD_BUILDERS, ClaudeCodeThread
from tests.support.worker import block_worker
from threadkeeper.storage.jobs import JobQueue

THREADKEEPER = [sys.executable, "-c", "from threadkeeper.cli.main import main; main()"]
WORKSPACE_COUNT = 10
YEAR_SECONDS = 365 * 86_400
IDLE_SECONDS = 20


def generate_threads(workspace: Path, thread_count: int) -> None:
    """Write copies of one 1 MB thread per runtime, each with its own ID and modification time."""
    for builder in THREAD_BUILDERS:
        template = builder(workspace, age_seconds=YEAR_SECONDS)
        grow_thread(template, MEGABYTE)
        content, copy_count = template.path.read_bytes(), thread_count // len(THREAD_BUILDERS)
        for index in range(1, copy_count):
            thread_id = str(uuid.uuid4())
            path = template.path.with_name(template.path.name.replace(template.id, thread_id))
            path.write_bytes(content.replace(template.id.encode(), thread_id.encode()))
            os.utime(path, (template.clock + YEAR_SECONDS * index / copy_count,) * 2)


def build_rules(rule_count: int) -> str:
    """Return `rule_count` distinct lines, of which the first is an expired rule."""
    cases = (case for path in sorted(scoring.DATA_DIRECTORY.glob("*.jsonl")) for case in scoring.load_cases(path))
    lines = (line for case in cases for text in case.get("files", {}).values() for line in text.splitlines())
    rules = [line for line in dict.fromkeys(lines) if line.startswith("- ")]
    rules += [f"{rule} ({suffix})" for suffix in ("backend", "frontend", "tools") for rule in rules]
    return "\n".join(["- Until 2020-01-31, do not change the tax rates.", *rules][:rule_count]) + "\n"


def measure_command(label: str, command: Sequence[str], payload: object = None) -> None:
    launcher = [sys.executable, "-IS", "-c", LAUNCH_SCRIPT, *command]
    process = subprocess.run(launcher, input=json.dumps(payload), capture_output=True, encoding="utf-8")
    wait_status, cpu_seconds, peak_kibibytes = map(float, process.stdout.split())
    if os.waitstatus_to_exitcode(int(wait_status)) not in (0, 1, 3):
        raise click.ClickException(f"{label} failed: {process.stderr}")
    click.echo(f"{label:<44}{Usage(cpu_seconds, peak_kibibytes * 1024 / MEGABYTE)}")


def measure_commands(*command_lines: str) -> None:
    for command_line in command_lines:
        measure_command(command_line, [*THREADKEEPER, *command_line.split()])


@contextlib.contextmanager
def discard_background_jobs() -> Iterator[None]:
    """Keep a worker from taking over the measured work."""
    with block_worker():
        yield
        JobQueue().connection.execute("DELETE FROM jobs")


def measure_turn(label: str, thread: ClaudeCodeThread) -> None:
    """The worker is a new process for the job that the hook queued."""
    thread.clock = time.time()
    thread.add_exchange(f"Rename the module number {thread.line_count}, please.")
    client = HookClient(thread.workspace, thread.id, thread.path)
    hook = [HOOK_EXECUTABLE, "claude-code"]
    with discard_background_jobs():
        measure_command(f"hook before a turn, {label}", hook, client.build_payload("UserPromptSubmit", prompt="Go on."))
        measure_command(f"hook after a turn, {label}", hook, client.build_payload("Stop"))
    JobQueue().enqueue_job("check", {"workspace": str(thread.workspace)})
    measure_command(f"worker, {label}", [sys.executable, "-m", "threadkeeper.worker"])


def read_process_usage(process_id: int) -> Usage:
    directory = Path("/proc", str(process_id))
    fields = (directory / "stat").read_text(encoding="utf-8").rpartition(")")[2].split()
    peak_kibibytes = (directory / "status").read_text(encoding="utf-8").partition("VmHWM:")[2].split()[0]
    cpu_seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return Usage(cpu_seconds, int(peak_kibibytes) * 1024 / MEGABYTE)


def measure_watcher() -> None:
    with discard_background_jobs():
        watcher = subprocess.Popen([*THREADKEEPER, "watch", "--no-desktop"], stderr=subprocess.PIPE)
        try:
            watcher.stderr.readline()
            time.sleep(2)
            JobQueue().connection.execute("DELETE FROM jobs")  # It polls while its scan is queued.
            time.sleep(2)
            started = read_process_usage(watcher.pid)
            time.sleep(IDLE_SECONDS)
            idle = read_process_usage(watcher.pid)
            has_model = "onnxruntime" in Path("/proc", str(watcher.pid), "maps").read_text(encoding="utf-8")
        finally:
            watcher.terminate()
            watcher.wait()
    click.echo(f"{'watcher, start':<44}{started}")
    idle = idle._replace(cpu_seconds=idle.cpu_seconds - started.cpu_seconds)
    click.echo(f"{f'watcher, {IDLE_SECONDS} s idle':<44}{idle}, {'with' if has_model else 'without'} the model")


def run_benchmark(home: Path, factor: int) -> None:
    workspaces = [scoring.create_workspace(home, f"project{index}", {}) for index in range(WORKSPACE_COUNT)]
    for workspace in workspaces:
        generate_threads(workspace, 1000 * factor // WORKSPACE_COUNT)
    (workspaces[0] / "CLAUDE.md").write_text(build_rules(300 * factor), encoding="utf-8")
    thread = ClaudeCodeThread(workspaces[0])
    thread.add_user_message("Show the log.")
    thread.add_shell_command("cat build.log", "log line, " * (12 * MEGABYTE * factor // 10))
    thread.add_reply("The build passed.")
    os.chdir(workspaces[0])
    with discard_background_jobs():
        measure_commands("--help", "status --all", "status --all", "status --all --json", "status", "check")
        measure_commands("check --wait", "check", "check --all --wait", "check --all")
        output = subprocess.run([*THREADKEEPER, "check", "--json"], capture_output=True).stdout
        finding_id = next(item["id"] for item in json.loads(output)["findings"] if item["kind"] == "expired-rule")
        measure_commands(f"show {finding_id}", f"fix {finding_id} --yes", "undo --yes", f"dismiss {finding_id}", "log")
        measure_commands("report", "memory consolidate", "memory search decoder", "install --yes", "doctor")
        measure_commands(f"rotate {thread.id} --yes", "archive search decoder", "uninstall --yes")
    small_thread = ClaudeCodeThread(scoring.create_workspace(home, "small", {"CLAUDE.md": "- Keep functions short.\n"}))
    for label in ("first turn", "second turn"):
        measure_turn(label, small_thread)
    measure_watcher()


@click.command(help=__doc__)
@click.option("--factor", default=1, show_default=True, help="The multiple of the usual size.")
def main(factor: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        home = Path(name).resolve()
        environment = scoring.build_environment(home)
        os.environ.clear()
        os.environ.update(environment)
        run_benchmark(home, factor)


if __name__ == "__main__":
    main()
