"""Times `status` and message indexing on generated threads, and beside other tools on a directory of real ones.

python -m benchmarks.threads
python -m benchmarks.threads --home DIR --peer "ccusage session --offline --json"

Figures are CPU time and peak resident memory, which need a POSIX system.
"""

import base64
import json
import os
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from tests.support.transcripts import THREAD_BUILDERS, ClaudeCodeThread, TranscriptBuilder

MEGABYTE = 1_000_000
STATUS = [sys.executable, "-c", "from threadkeeper.cli.main import main; main()", "status", "--all", "--json"]
INDEX = [
    sys.executable,
    "-c",
    "from threadkeeper.pipeline.threads.indexing import *; from threadkeeper.pipeline.threads.loading import *;"
    "c = Context(); index_messages(c, load_threads(c, None))",
]
BARE_PYTHON = [sys.executable, "-c", "import json, sqlite3"]
DECODE_SCRIPT = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
# A process inherits its parent's peak memory, so a minimal interpreter starts each command.
LAUNCH_SCRIPT = """
import os, sys
discard_output = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=discard_output), 0)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Usage(NamedTuple):
    cpu_seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu_seconds:6.3f} s {self.peak_megabytes:4.0f} MB"


class Runner:
    """Runs commands on the threads in `home`, with a cleared environment and threadkeeper's state in `directory`."""

    def __init__(self, home: Path, directory: Path, run_count: int) -> None:
        self.state_directory = directory / "state"
        self.run_count = run_count
        self.environment = {
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "XDG_CACHE_HOME": str(self.state_directory / "cache"),
            "XDG_STATE_HOME": str(self.state_directory / "state"),
            "XDG_DATA_HOME": str(self.state_directory / "data"),
            "PYTHONPYCACHEPREFIX": str(directory / "bytecode"),
        }

    def delete_state(self) -> None:
        shutil.rmtree(self.state_directory, ignore_errors=True)

    def measure_command(
        self, label: str, command: Sequence[str], prepare: Callable[[], object] = lambda: None
    ) -> Usage:
        """Print and return the median usage. One more run comes first, to fill the file and bytecode caches."""
        usages = []
        for _ in range(self.run_count + 1):
            prepare()
            usages.append(self._run_command(command))
        usage = Usage(*map(statistics.median, zip(*usages[1:], strict=True)))
        click.echo(f"  {label:<28}{usage}")
        return usage

    def _run_command(self, command: Sequence[str]) -> Usage:
        launcher = [sys.executable, "-IS", "-c", LAUNCH_SCRIPT, *command]
        process = subprocess.run(
            launcher, env=self.environment, cwd=self.state_directory.parent, stdout=subprocess.PIPE
        )
        exit_code, usage = parse_launch_output(process.stdout)
        if exit_code:
            raise click.ClickException(f"`{shlex.join(command)}` ended with exit code {exit_code}")
        return usage


def parse_launch_output(output: str | bytes) -> tuple[int, Usage]:
    """Return the exit code and the usage that `LAUNCH_SCRIPT` printed."""
    wait_status, cpu_seconds, peak_size = map(float, output.split())
    peak_megabytes = peak_size * (1 if sys.platform == "darwin" else 1024) / MEGABYTE
    return os.waitstatus_to_exitcode(int(wait_status)), Usage(cpu_seconds, peak_megabytes)


def create_thread(builder: type[TranscriptBuilder], home: Path, name: str = "thread") -> TranscriptBuilder:
    directory = ".claude/projects/shop" if builder is ClaudeCodeThread else ".codex/sessions"
    return builder(home / "shop", path=home / directory / f"{name}.jsonl")


def grow_thread(thread: TranscriptBuilder, size_bytes: int) -> None:
    """Add turns whose tool results are source code of log-normal size, with a compaction every 50 turns."""
    generator = random.Random(0)
    code = Path(json.__file__).with_name("decoder.py").read_text(encoding="utf-8") * 10
    turn_count = 0
    while not turn_count or thread.path.stat().st_size < size_bytes:
        thread.add_user_message(f"Fix the failing test number {turn_count}, and explain the cause.")
        for _ in range(10):
            thread.add_shell_command("cat decoder.py", code[: int(generator.lognormvariate(8, 1.2))])
        thread.add_reply("The decoder skipped the last token. " * 10)
        turn_count += 1
        if turn_count % 50 == 0:
            thread.add_compaction()


def benchmark_large_thread(builder: type[TranscriptBuilder], home: Path, runner: Runner) -> None:
    click.echo(f"One {builder.runtime} thread of 400 MB")
    thread = create_thread(builder, home)
    grow_thread(thread, 400 * MEGABYTE)
    decoding = runner.measure_command("json.loads pass", [sys.executable, "-c", DECODE_SCRIPT, str(thread.path)])
    first = runner.measure_command("first status", STATUS, runner.delete_state)
    bare = runner.measure_command("import json, sqlite3", BARE_PYTHON)
    later = runner.measure_command("status after a turn", STATUS, lambda: thread.add_exchange("Go on."))
    runner.measure_command("first message indexing", INDEX, runner.delete_state)
    runner.measure_command("indexing after a turn", INDEX, lambda: thread.add_exchange("Go on."))
    click.echo(f"  first status / json.loads   {first.cpu_seconds / decoding.cpu_seconds:6.2f} (target 0.4)")
    click.echo(f"  later status / bare Python  {later.cpu_seconds / bare.cpu_seconds:6.2f} (target 8)")
    thread.path.unlink()


def benchmark_long_line(home: Path, runner: Runner) -> None:
    for label, piece in (("base64", base64.b64encode(random.randbytes(750)).decode()), ("text", 'a "log" line\n' * 77)):
        click.echo(f"One line of 120 MB of {label}")
        thread = create_thread(ClaudeCodeThread, home)
        thread.add_exchange("Start.")
        encoded = json.dumps(piece)[1:-1].encode()
        with thread.path.open("ab") as stream:
            stream.write(b'{"type":"user","message":{"content":[{"type":"tool_result","content":"')
            stream.writelines([encoded] * (120 * MEGABYTE // len(encoded)))
            stream.write(b'"}]}}\n')
        thread.add_exchange("Go on.")
        measure_threads(runner)
        thread.path.unlink()


def benchmark_many_threads(home: Path, runner: Runner) -> None:
    for thread_count in (1000, 10_000):
        click.echo(f"{thread_count:,} threads of one turn")
        for number in range(thread_count):
            thread = create_thread(THREAD_BUILDERS[number % 2], home, f"{thread_count}-{number}")
            grow_thread(thread, 0)
        measure_threads(runner)
        for name in (".claude", ".codex"):
            shutil.rmtree(home / name)


def measure_threads(runner: Runner) -> None:
    runner.measure_command("first status", STATUS, runner.delete_state)
    runner.measure_command("later status", STATUS)
    runner.measure_command("first message indexing", INDEX, runner.delete_state)


@click.command(help=__doc__)
@click.option(
    "--home", type=click.Path(exists=True, path_type=Path, resolve_path=True), help="A scratch home with threads."
)
@click.option("--peer", "peers", multiple=True, help="Another tool's command, to run on --home.")
@click.option("--runs", "run_count", default=3, show_default=True, help="Runs per figure.")
def main(home: Path | None, peers: tuple[str, ...], run_count: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name).resolve()
        runner = Runner(home or directory, directory, run_count)
        if home:
            paths = list(home.rglob("*.jsonl"))
            click.echo(f"{len(paths):,} files, {sum(path.stat().st_size for path in paths) / MEGABYTE:,.0f} MB")
            measure_threads(runner)
            for command in map(shlex.split, peers):
                runner.measure_command(Path(command[0]).name, command)
            return
        for builder in THREAD_BUILDERS:
            benchmark_large_thread(builder, directory, runner)
        benchmark_long_line(directory, runner)
        benchmark_many_threads(directory, runner)


if __name__ == "__main__":
    main()
