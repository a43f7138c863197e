"""Measures the warnings of the rule detectors on labelled cases, or on public instruction files.

Usage: THREADKEEPER_MODEL_DIR=DIRECTORY python -m benchmarks.accuracy_rules [--cases FILE | --clones DIRECTORY]
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.scoring import (
    DATA_DIRECTORY,
    Counts,
    Record,
    collect_warnings,
    count_matches,
    create_workspace,
    list_cited_lines,
    load_cases,
    sum_by_group,
)
from training.repositories import read_repository_file

CASES_PATH = DATA_DIRECTORY / "rules.jsonl"
KINDS_BY_LABEL = {
    "conflict": ("superseded-rule", "conflicting-rules"),
    "duplicate": ("duplicate-rule",),
    "expired": ("expired-rule",),
}


class Scores(NamedTuple):
    groups: dict[str, Counts]
    ordered_count: int
    """The `superseded-rule` warnings whose label says which rule is outdated."""
    wrong_side_count: int


def score_cases(home: Path, *options: str, cases_path: Path = CASES_PATH) -> Scores:
    cases = load_cases(cases_path)
    workspaces = [create_workspace(home, case["id"], case["files"]) for case in cases]
    warnings = _collect_rule_warnings(home, workspaces, *options)
    results = [
        (case, count_matches(case["expect"], warnings[workspace], _is_match))
        for case, workspace in zip(cases, workspaces, strict=True)
    ]
    orders = [
        list_cited_lines(finding)[0] == _list_labelled_lines(label, finding)[label["old"]]
        for case, workspace in zip(cases, workspaces, strict=True)
        for label in case["expect"]
        for finding in warnings[workspace]
        if finding["kind"] == "superseded-rule" and label["old"] is not None and _is_match(label, finding)
    ]
    return Scores(sum_by_group(results), len(orders), orders.count(False))


def print_real_warnings(home: Path, clones_directory: Path, *options: str) -> None:
    """Print each warning for review. The files have no labels, so the count is an upper bound on false warnings."""
    sources = json.loads((DATA_DIRECTORY / "real_instruction_files.json").read_text(encoding="utf-8"))
    texts = [read_repository_file(clones_directory, item["repo"], item["commit"], item["path"]) for item in sources]
    workspaces = [create_workspace(home, f"file{index}", {"CLAUDE.md": text}) for index, text in enumerate(texts)]
    warnings = _collect_rule_warnings(home, workspaces, *options)
    for source, workspace in zip(sources, workspaces, strict=True):
        for finding in warnings[workspace]:
            print(f"{source['repo']} {source['path']}: {finding['kind']}")
            for item in finding["evidence"]:
                print(f"  {item['line']}: {item['quote']}")
    line_count = sum(len(text.splitlines()) for text in texts)
    print(f"{sum(map(len, warnings.values()))} warnings in {line_count} lines of {len(texts)} files")


def _collect_rule_warnings(home: Path, workspaces: Sequence[Path], *options: str) -> dict[Path, list[Record]]:
    kinds = {kind for group in KINDS_BY_LABEL.values() for kind in group}
    return {
        workspace: [finding for finding in findings if finding["kind"] in kinds]
        for workspace, findings in collect_warnings(home, workspaces, *options).items()
    }


def _list_labelled_lines(label: Record, finding: Record) -> list[tuple[Path, int]]:
    return [(Path(finding["workspace"], item["file"]), item["line"]) for item in label["at"]]


def _is_match(label: Record, finding: Record) -> bool:
    is_cited = set(_list_labelled_lines(label, finding)) <= set(list_cited_lines(finding))
    return is_cited and finding["kind"] in KINDS_BY_LABEL[label["kind"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, default=CASES_PATH, help="a JSON Lines file of labelled cases")
    parser.add_argument("--clones", type=Path, help="measure real files, from git directories at OWNER+NAME/*/")
    parser.add_argument("--no-model", action="store_true", help="measure what wording alone decides")
    arguments = parser.parse_args()
    options = ["--no-model"] if arguments.no_model else []
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory).resolve()
        if arguments.clones:
            print_real_warnings(home, arguments.clones, *options)
            return
        scores = score_cases(home, *options, cases_path=arguments.cases)
    for name, counts in scores.groups.items():
        print(f"{name}: {counts}")
    print(f"wrong side first in {scores.wrong_side_count} of {scores.ordered_count} superseded-rule warnings")


if __name__ == "__main__":
    main()
