"""Measures search, hook retrieval and consolidation with many notes, on Linux, in a scratch home directory.

python -m benchmarks.memory_speed [--notes COUNT]

The notes are generated from the words of the tuning scenarios. Their stored embeddings are random, because computing
them takes minutes and their values do not affect the time. Searches use the model if THREADKEEPER_MODEL_DIR is set.
"""

import argparse
import os
import random
import re
import sys
from pathlib import Path

import numpy as np

from benchmarks import scoring
from benchmarks.measurement import (
    BASELINE_COMMAND,
    HOOK_RUN_COUNT,
    enter_scratch_home,
    get_median_usage,
    measure_process,
)
from tests.support.hooks import HOOK_EXECUTABLE, HookClient
from tests.support.transcripts import ClaudeCodeThread
from tests.support.worker import block_worker
from threadkeeper.core.atomic_files import write_file_atomically
from threadkeeper.core.notes import Note, Source
from threadkeeper.inference.architecture import HIDDEN_SIZE
from threadkeeper.inference.model_files import compute_model_version
from threadkeeper.memory.blocks import compute_id
from threadkeeper.memory.files import NoteFile, get_notes_path
from threadkeeper.memory.phrases import extract_claim
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.note_index import NoteIndex
from threadkeeper.storage.notifications.store import NotificationStore

SEARCH_RUN_COUNT = 5
TOKENS_PER_NOTE = 24
COMMAND = (sys.executable, "-m", "threadkeeper", "memory")


def generate_texts(count: int) -> list[str]:
    """Return texts of 12 common words and one rare identifier."""
    words = re.findall(r"\w{2,6}", (scoring.DATA_DIRECTORY / "memory_tuning.txt").read_text(encoding="utf-8"))
    generator = random.Random(0)
    return [" ".join([*generator.choices(words, k=12), f"module{index // 3}"]) for index in range(count)]


def write_notes(project: str, texts: list[str]) -> None:
    file, now = NoteFile(project), Context().now
    for index, text in enumerate(texts):
        source = Source(path="/thread.jsonl", line=index + 1, quote=text, timestamp=now, message_id=str(index))
        file.save_note(Note(id=compute_id("n", str(index)), text=text, project=project, sources=(source,)))
    write_file_atomically(file.path, file.build_content(file.list_changes()))


def store_random_embeddings(texts: list[str]) -> None:
    generator = np.random.default_rng(0)
    vectors = (generator.normal(size=(len(texts), HIDDEN_SIZE)) / HIDDEN_SIZE**0.5).astype("<f2")
    token_vectors = (generator.bytes(TOKENS_PER_NOTE * HIDDEN_SIZE // 8) for _ in texts)
    NoteIndex().store_embeddings(
        compute_model_version(), zip(map(extract_claim, texts), map(bytes, vectors), token_vectors, strict=True)
    )


def measure_hook(label: str, workspace: Path, prompts: list[str]) -> None:
    baselines, usages, injection_count = [], [], 0
    for prompt in prompts[:HOOK_RUN_COUNT]:
        client = HookClient(workspace)
        payload = client.build_payload("UserPromptSubmit", prompt=f"Look at this and explain it: {prompt}")
        baselines.append(measure_process(BASELINE_COMMAND))
        usages.append(measure_process([HOOK_EXECUTABLE, "claude-code"], payload))
        injection_count += bool(NotificationStore().deliveries.get_deliveries(client.id))
    usage = get_median_usage(usages)
    ratio = usage.cpu_seconds / get_median_usage(baselines).cpu_seconds
    print(f"{label:<40}{usage}  {ratio:.2f} x the baseline; {injection_count} of {len(usages)} calls injected a note")


def measure_command(label: str, *arguments: str) -> None:
    print(f"{label:<40}{measure_process([*COMMAND, *arguments])}")


def measure_memory(workspace: Path, note_count: int) -> None:
    texts = generate_texts(note_count)
    measure_hook("hook, no notes", workspace, texts)
    write_notes(str(workspace), texts)
    measure_command("search --no-model with no index", "search", "--no-model", texts[0])
    store_random_embeddings(texts)
    for options in (["--no-model"], []):
        usages = [measure_process([*COMMAND, "search", *options, text]) for text in texts[:SEARCH_RUN_COUNT]]
        print(f"{' '.join(['search', *options]):<40}{get_median_usage(usages)}")
    path = Path(get_notes_path(str(workspace)))
    path.write_bytes(path.read_bytes().replace(b"module7[", b"module7 and its tests[", 1))
    measure_command("search after an edit of one note", "search", "which module has tests")
    measure_hook("hook", workspace, texts)
    measure_command("list", "list")
    ClaudeCodeThread(workspace).add_exchange("Remember: always use pnpm.", "Saved to my memory.")
    measure_command("consolidate --no-model, one new note", "consolidate", "--no-model")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notes", type=int, default=10_000)
    note_count = parser.parse_args().notes
    with enter_scratch_home(CLAUDE_CODE_ENTRYPOINT="cli") as home, block_worker():
        os.chdir(workspace := scoring.create_workspace(home, "shop", {}))
        measure_memory(workspace, note_count)


if __name__ == "__main__":
    main()
