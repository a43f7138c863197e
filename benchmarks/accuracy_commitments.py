"""Measures the `unpersisted-commitment` warnings of `check` on labelled conversations.

python -m benchmarks.accuracy_commitments [--no-model] [--cases benchmarks/data/commitments_tuning.jsonl]
python -m benchmarks.accuracy_commitments --logs benchmarks/data/real_logs.json --clones DIRECTORY
"""

import argparse
import json
import tempfile
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import scoring
from benchmarks.scoring import Counts, Record
from tests.support.transcripts import ClaudeCodeThread
from training.chat_logs import read_exchanges

type WarningCollector = Callable[..., dict[Path, list[Record]]]

CASES_PATH = scoring.DATA_DIRECTORY / "commitments.jsonl"


class LogScores(NamedTuple):
    false_warning_count: int
    ordinary_count: int
    found_count: int
    durable_count: int

    def __str__(self) -> str:
        return (
            f"{self.false_warning_count} false warnings in {self.ordinary_count} ordinary exchanges; "
            f"{self.found_count} of {self.durable_count} durable exchanges found"
        )


def score_cases(
    home: Path, cases: Sequence[Record], *options: str, collect_warnings: WarningCollector = scoring.collect_warnings
) -> list[tuple[Record, Counts]]:
    """Replay each case as one thread. A warning matches a label if it cites one of the label's turns."""
    labels_by_workspace = {}
    for case in cases:
        thread = _create_thread(home, scoring.create_workspace(home, case["id"], case["files"]))
        locations = [(thread.path, _add_turn(thread, turn)) for turn in case["turns"]]
        labels = [{locations[index] for index in label["turns"]} for label in case["expect"]]
        labels_by_workspace[thread.workspace] = labels
    warnings = collect_warnings(home, list(labels_by_workspace), *options)
    return [
        (case, scoring.count_matches(labels, _select_commitments(warnings[workspace]), _cites_any_location))
        for case, (workspace, labels) in zip(cases, labels_by_workspace.items(), strict=True)
    ]


def score_logs(
    home: Path,
    entries: Sequence[Record],
    clones_directory: Path,
    *options: str,
    collect_warnings: WarningCollector = scoring.collect_warnings,
) -> LogScores:
    """Replay each log without instruction files. A warning is false if most exchanges that it cites are ordinary."""
    workspaces = [scoring.create_workspace(home, f"log-{index}", {}) for index in range(len(entries))]
    exchanges_by_location = {}
    for entry, workspace in zip(entries, workspaces, strict=True):
        thread = _create_thread(home, workspace)
        for index, exchange in enumerate(read_exchanges(clones_directory, entry)):
            label = next((name for name in ("durable", "borderline") if index in entry[name]), "ordinary")
            for line in (thread.add_user_message(exchange.user_text), thread.add_reply(exchange.reply or "OK.")):
                exchanges_by_location[thread.path, line] = (workspace, index, label)
    cited_exchanges = [
        {exchanges_by_location[location] for location in scoring.list_cited_lines(finding)}
        for findings in collect_warnings(home, workspaces, *options).values()
        for finding in _select_commitments(findings)
    ]
    totals = Counter(label for *_, label in set(exchanges_by_location.values()))
    return LogScores(
        sum(2 * sum(label == "ordinary" for *_, label in cited) > len(cited) for cited in cited_exchanges),
        totals["ordinary"],
        sum(label == "durable" for *_, label in set().union(*cited_exchanges)),
        totals["durable"],
    )


def _create_thread(home: Path, workspace: Path) -> ClaudeCodeThread:
    thread_id = str(uuid.uuid4())
    path = home / ".claude" / "projects" / workspace.name / f"{thread_id}.jsonl"
    return ClaudeCodeThread(workspace, thread_id=thread_id, path=path)


def _add_turn(thread: ClaudeCodeThread, turn: Record) -> int:
    """Append `turn`, and return its line."""
    match turn["role"]:
        case "user":
            return thread.add_user_message(turn["text"])
        case "assistant":
            return thread.add_reply(turn["text"])
        case "tool":
            tool_input = dict(turn["input"])
            if "file_path" in tool_input:
                tool_input["file_path"] = str(thread.workspace / tool_input["file_path"])
            return thread.add_tool_call(turn["name"], tool_input, turn["result"], is_failed=bool(turn.get("is_error")))
        case "compaction":
            return thread.add_compaction()
        case role:
            raise ValueError(f"a turn's role must be user, assistant, tool or compaction, got {role!r}")


def _select_commitments(findings: list[Record]) -> list[Record]:
    return [finding for finding in findings if finding["kind"] == "unpersisted-commitment"]


def _cites_any_location(locations: set[tuple[Path, int]], finding: Record) -> bool:
    return not locations.isdisjoint(scoring.list_cited_lines(finding))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--no-model", dest="options", action="store_const", const=["--no-model"], default=[])
    parser.add_argument("--cases", type=Path, default=CASES_PATH, help="a JSON Lines file of written cases")
    parser.add_argument("--logs", type=Path, help="a JSON list of labelled public logs, instead of the written cases")
    parser.add_argument("--clones", type=Path, help="the directory that holds the logs' repositories")
    arguments = parser.parse_args()
    if arguments.logs and not arguments.clones:
        parser.error("--logs needs --clones")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        home = Path(directory).resolve()
        if arguments.logs:
            entries = json.loads(arguments.logs.read_text(encoding="utf-8"))
            print(score_logs(home, entries, arguments.clones, *arguments.options))
            return
        results = score_cases(home, scoring.load_cases(arguments.cases), *arguments.options)
    for name, counts in scoring.sum_by_group(results).items():
        print(f"{name}: {counts}")


if __name__ == "__main__":
    main()
