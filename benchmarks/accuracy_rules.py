"""Measures the warnings of the rule detectors on labelled cases, or on public instruction files.

Usage: THREADKEEPER_MODEL_DIR=DIRECTORY python -m benchmarks.accuracy_rules [--cases FILE | --files FILE --clones DIR]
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


def print_real_warnings(home: Path, sources_path: Path, clones_directory: Path, *options: str) -> None:
    """Print for review each warning about no planted line. Their count is an upper bound on false warnings."""
    sources = json.loads(sources_path.read_text(encoding="utf-8"))
    cases = [_build_real_case(source, clones_directory) for source in sources]
    workspaces = [create_workspace(home, f"file{index}", case["files"]) for index, case in enumerate(cases)]
    warnings = _collect_rule_warnings(home, workspaces, *options)
    total = Counts()
    for source, case, workspace in zip(sources, cases, workspaces, strict=True):
        total += count_matches(case["expect"], warnings[workspace], _is_match)
        for finding in warnings[workspace]:
            if not any(_is_match(label, finding) for label in case["expect"]):
                print(f"{source['repo']} {source['path']}: {finding['kind']}")
                print(*(f"  {item['line']}: {item['quote']}" for item in finding["evidence"]), sep="\n")
    line_count = sum(case["files"]["CLAUDE.md"].count("\n") for case in cases)
    print(f"{total.false_positives} warnings in {line_count} lines of {len(cases)} files")
    print(f"{total.true_positives} of {total.true_positives + total.false_negatives} planted lines found")


def _build_real_case(source: Record, clones_directory: Path) -> Record:
    """Append the source's model-written `planted` lines, each a conflict with or a duplicate of one real rule."""
    text = read_repository_file(clones_directory, source["repo"], source["commit"], source["path"]).rstrip("\n") + "\n"
    text += "\n## Notes\n\n" if "planted" in source else ""
    labels = []
    for item in source.get("planted", ()):
        text += f"- {item['text']}\n"
        locations = [{"file": "CLAUDE.md", "line": line} for line in (item["line"], text.count("\n"))]
        labels.append({"kind": item["kind"], "at": locations})
    return {"files": {"CLAUDE.md": text}, "expect": labels}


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
    parser.add_argument("--files", type=Path, help="a JSON list of public files, instead of the written cases")
    parser.add_argument("--clones", type=Path, help="the directory with their repositories, at OWNER+NAME/*/")
    parser.add_argument("--no-model", action="store_true", help="measure what wording alone decides")
    arguments = parser.parse_args()
    if arguments.files and not arguments.clones:
        parser.error("--files needs --clones")
    options = ["--no-model"] if arguments.no_model else []
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory).resolve()
        if arguments.files:
            print_real_warnings(home, arguments.files, arguments.clones, *options)
            return
        scores = score_cases(home, *options, cases_path=arguments.cases)
    for name, counts in scores.groups.items():
        print(f"{name}: {counts}")
    print(f"wrong side first in {scores.wrong_side_count} of {scores.ordered_count} superseded-rule warnings")


if __name__ == "__main__":
    main()
