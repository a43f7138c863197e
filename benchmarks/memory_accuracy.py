"""Measures memory on conversations over six simulated months, from transcripts to search results.

python -m benchmarks.memory_accuracy [tuning | holdout] [--errors] [--cache FILE]

In a scenario file, `[name]` starts one user. Each line is `category | query | message | ...`, and a message may end
with `=> reply`. The categories:

retained   every message states the item
personal   the same, and the query comes from another workspace
changed    the last message supersedes the earlier one
corrected  the last message corrects the reply before it
joke, ordinary   have no query, and must not become a note
unrelated  has only a query, to which no note is relevant
"""

import argparse
import contextlib
import json
import os
import random
import sqlite3
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from benchmarks import scoring
from tests.support.commands import run_command
from tests.support.hooks import HookClient
from tests.support.transcripts import ClaudeCodeThread
from tests.support.worker import block_worker
from threadkeeper.core.paths import get_cache_path
from threadkeeper.core.search_terms import extract_search_terms
from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.storage.notifications.store import NotificationStore

MONTH_COUNT = 6
THREADS_PER_MONTH = 3
TOP_COUNT = 3
METHODS = ("search", "search --no-model", "hook", "transcripts")

type Location = tuple[str, int]


class Item(NamedTuple):
    category: str
    query: str
    messages: list[str]
    current_locations: set[Location]
    superseded_locations: set[Location]


def load_scenarios(name: str) -> dict[str, list[Item]]:
    scenarios: dict[str, list[Item]] = {}
    for line in (scoring.DATA_DIRECTORY / f"memory_{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            items = scenarios[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            category, *fields = line.split(" | ")
            items.append(
                Item(category, "" if category in ("joke", "ordinary") else fields.pop(0), fields, set(), set())
            )
    return scenarios


def score_scenario(home: Path, name: str, items: list[Item], errors: list[str]) -> Counter[str]:
    """Replay `items` in the current environment, whose home directory is `home`. Return the counts by label."""
    workspace, other_workspace = (scoring.create_workspace(home, path, {}) for path in (name, "other"))
    transcripts = sqlite3.connect(":memory:")
    transcripts.execute("CREATE VIRTUAL TABLE messages USING fts5(terms, path UNINDEXED, line UNINDEXED)")
    counts: Counter[str] = Counter()
    with block_worker(), contextlib.closing(transcripts), contextlib.chdir(workspace):
        for _ in _write_months(workspace, items, random.Random(name), transcripts):
            run_command("memory", "consolidate")
        notes = json.loads(run_command("memory", "list", "--json").stdout)["notes"]
        stored = set().union(*(_get_locations(note) for note in notes if note["state"] != "superseded"))
        for item in items:
            counts[item.category] += 1
            counts[f"{item.category} stored"] += (is_stored := bool(item.current_locations & stored))
            if item.messages and is_stored != bool(item.query):
                errors.append(f"{'stored' if is_stored else 'not stored'}: {item.messages[-1]}")
            os.chdir(other_workspace if item.category == "personal" else workspace)
            for method in METHODS if item.query else ():
                results = _retrieve_locations(method, item.query, notes, transcripts)[:TOP_COUNT]
                outcomes = _judge_results(item, results)
                counts.update(f"{method} {outcome}" for outcome in outcomes)
                counts.update(f"{method} {outcome} {item.category}" for outcome in outcomes)
                if method == "search" and item.messages and outcomes != ["right"]:
                    errors.append(f"{outcomes or 'missed'}: {item.query} -> {item.messages[-1]}")
    return counts


def _write_months(
    workspace: Path, items: list[Item], generator: random.Random, transcripts: sqlite3.Connection
) -> Iterator[None]:
    """Write the threads of one month for each iteration. An item's messages fall in different months, in order."""
    schedule = defaultdict(list)
    for item in items:
        indexes = range(len(item.messages))
        groups = [list(indexes)] if item.category == "corrected" else [[index] for index in indexes]
        for month, group in zip(sorted(generator.sample(range(MONTH_COUNT), len(groups))), groups, strict=True):
            schedule[month * THREADS_PER_MONTH + generator.randrange(THREADS_PER_MONTH)].append((item, group))
    thread_count = MONTH_COUNT * THREADS_PER_MONTH
    for number in range(thread_count):
        age_days = (thread_count - number) * 30 / THREADS_PER_MONTH
        thread = ClaudeCodeThread(workspace, age_seconds=age_days * SECONDS_PER_DAY)
        for item, group in generator.sample(schedule[number], len(schedule[number])):
            for index in group:
                _write_message(thread, item, index, transcripts)
        if (number + 1) % THREADS_PER_MONTH == 0:
            yield


def _write_message(thread: ClaudeCodeThread, item: Item, index: int, transcripts: sqlite3.Connection) -> None:
    request, _, reply = item.messages[index].partition(" => ")
    reply = reply or ("OK." if request.isascii() else "好的。")
    thread.advance_clock(300)
    locations = [(str(thread.path), line) for line in (thread.add_user_message(request), thread.add_reply(reply))]
    for text, location in zip((request, reply), locations, strict=True):
        transcripts.execute("INSERT INTO messages VALUES (?, ?, ?)", (" ".join(extract_search_terms(text)), *location))
    if index == len(item.messages) - 1 or item.category == "retained":
        item.current_locations.update(locations)
    elif item.category == "changed":
        item.superseded_locations.update(locations)


def _retrieve_locations(
    method: str, query: str, notes: list[scoring.Record], transcripts: sqlite3.Connection
) -> list[set[Location]]:
    """Return the messages that each result cites. A hook's results are those of a new thread's first prompt."""
    if method == "transcripts":
        expression = " OR ".join(f'"{term}"' for term in extract_search_terms(query)) or '""'
        return [{row} for row in transcripts.execute("SELECT path, line FROM messages(?) ORDER BY rank", (expression,))]
    if method == "hook":
        (client := HookClient(Path.cwd())).submit_prompt(query)
        deliveries = NotificationStore().deliveries.get_deliveries(client.id)
        return [_get_locations(note) for note in notes if f"note {note['id']}" in deliveries]
    output = run_command("memory", *method.split(), "--json", query).stdout
    return list(map(_get_locations, json.loads(output)["notes"]))


def _get_locations(note: scoring.Record) -> set[Location]:
    return {(source["path"], source["line"]) for source in note["sources"]}


def _judge_results(item: Item, results: list[set[Location]]) -> list[str]:
    if item.category == "unrelated":
        return ["noise"] if results else []
    current = [result for result in results if not result & item.superseded_locations]
    is_right = any(result & item.current_locations for result in current)
    return ["right"] * is_right + ["superseded"] * (len(current) < len(results))


def format_counts(counts: Counter[str]) -> Iterator[str]:
    categories = ("retained", "personal", "changed", "corrected")
    query_count = sum(counts[category] for category in categories)
    for method in METHODS:
        details = ", ".join(f"{name} {counts[f'{method} right {name}']}/{counts[name]}" for name in categories)
        yield (
            f"{method}: right in the top {TOP_COUNT}: {counts[f'{method} right']}/{query_count} ({details}); "
            f"superseded: {counts[f'{method} superseded']}/{query_count}; "
            f"results for an unrelated query: {counts[f'{method} noise']}/{counts['unrelated']}"
        )
    names = (*categories, "joke", "ordinary")
    yield "stored: " + ", ".join(f"{name} {counts[f'{name} stored']}/{counts[name]}" for name in names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", choices=("tuning", "holdout"), default="tuning")
    parser.add_argument("--errors", action="store_true", help="print each error; only for the tuning set")
    parser.add_argument("--cache", type=Path, help="a file that keeps the model's results between runs")
    arguments = parser.parse_args()
    if arguments.errors and arguments.name == "holdout":
        parser.error("reading the errors of the held-out set would make it a tuning set")
    if "THREADKEEPER_MODEL_DIR" not in os.environ:
        parser.error("set THREADKEEPER_MODEL_DIR to the directory of the downloaded model")
    counts, errors = Counter[str](), list[str]()
    for name, items in load_scenarios(arguments.name).items():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
            home = Path(directory).resolve()
            with mock.patch.dict(os.environ, scoring.build_environment(home), clear=True):
                if arguments.cache:
                    arguments.cache.touch()
                    get_cache_path().mkdir(parents=True)
                    get_cache_path("inference.db").symlink_to(arguments.cache.absolute())
                counts += score_scenario(home, name, items, errors)
    print(*(errors if arguments.errors else ()), *format_counts(counts), sep="\n")


if __name__ == "__main__":
    main()
