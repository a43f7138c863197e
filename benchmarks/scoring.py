"""Runs `check` in a scratch home directory, and scores its warnings against labelled cases."""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from threadkeeper.core.units import SECONDS_PER_DAY

type Record = dict[str, Any]

DATA_DIRECTORY = Path(__file__).parent / "data"
FILE_AGE_SECONDS = 2 * SECONDS_PER_DAY
_RETAINED_VARIABLES = ("PATH", "SYSTEMROOT", "THREADKEEPER_MODEL_DIR")
_RUN_CHECK = "from threadkeeper.cli.main import main; main()"


@dataclass(frozen=True)
class Counts:
    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        counts = f"{self.true_positives} found, {self.false_negatives} missed, {self.false_positives} false"
        return f"precision {self.precision:.2f}, recall {self.recall:.2f} ({counts})"

    @property
    def precision(self) -> float:
        return self.true_positives / max(1, self.true_positives + self.false_positives)

    @property
    def recall(self) -> float:
        return self.true_positives / max(1, self.true_positives + self.false_negatives)


def load_cases(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def create_workspace(home: Path, name: str, files: Mapping[str, str]) -> Path:
    """Create a git repository below `home` with `files`, which are untracked and two days old."""
    workspace = home / "work" / name
    subprocess.run(["git", "init", "--quiet", workspace], env=build_environment(home), check=True)
    modified_at = time.time() - FILE_AGE_SECONDS
    for relative_path, text in files.items():
        path = workspace / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
        os.utime(path, (modified_at, modified_at))
    return workspace


def build_environment(home: Path) -> dict[str, str]:
    retained = {name: os.environ[name] for name in _RETAINED_VARIABLES if name in os.environ}
    return retained | {"HOME": str(home), "USERPROFILE": str(home), "PYTHONUTF8": "1"}


def collect_warnings(home: Path, workspaces: Sequence[Path], *options: str) -> dict[Path, list[Record]]:
    """Run `check --json` once on all `workspaces`. Raise RuntimeError if it fails or has no model to use."""
    if "--no-model" not in options and "THREADKEEPER_MODEL_DIR" not in os.environ:
        raise RuntimeError("Set THREADKEEPER_MODEL_DIR to the directory of the downloaded model.")
    command = [sys.executable, "-c", _RUN_CHECK, "check", "--json", *options, *map(str, workspaces)]
    process = subprocess.run(command, env=build_environment(home), cwd=home, capture_output=True, encoding="utf-8")
    if process.returncode not in (0, 1) or not process.stdout:
        raise RuntimeError(f"check exited with {process.returncode}: {process.stderr}")
    warnings: dict[Path, list[Record]] = {workspace: [] for workspace in workspaces}
    for finding in json.loads(process.stdout)["findings"]:
        if finding["severity"] == "warning":
            warnings[Path(finding["workspace"])].append(finding)
    return warnings


def list_cited_lines(finding: Record) -> list[tuple[Path, int]]:
    return [(Path(item["path"]), item["line"]) for item in finding["evidence"]]


def count_matches[Label](
    labels: Sequence[Label], findings: Sequence[Record], is_match: Callable[[Label, Record], bool]
) -> Counts:
    """Pair each label with at most one finding. Every other finding is a false positive."""
    found_count = sum(any(is_match(label, finding) for finding in findings) for label in labels)
    matching_count = sum(any(is_match(label, finding) for label in labels) for finding in findings)
    return Counts(found_count, len(findings) - min(found_count, matching_count), len(labels) - found_count)


def sum_by_group(results: Iterable[tuple[Record, Counts]]) -> dict[str, Counts]:
    """Return the counts of each category, each language, each half by ID parity, and of all cases (`total`)."""
    groups: defaultdict[str, Counts] = defaultdict(Counts)
    for case, counts in results:
        half = "odd" if int(case["id"][-1]) % 2 else "even"
        for name in (f"category {case['category']}", f"language {case['lang']}", f"{half} IDs", "total"):
            groups[name] += counts
    return dict(sorted(groups.items()))
