"""A scripted model with embeddings, and shortcuts for the `memory` commands."""

import json
import random
import zlib
from pathlib import Path

import numpy as np

from tests.support.commands import run_command
from tests.support.commitments import DAY_SECONDS, ScriptedInference
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.memory.files import get_notes_path
from threadkeeper.pipeline.context import Context

MEANINGS = {
    "pnpm": "installer=pnpm",
    "yarn": "installer=yarn",
    "Frankfurt": "region=frankfurt",
    "Dublin": "region=dublin",
    "法兰克福": "region=frankfurt",
    "colorblind": "vision=colorblind",
    "Lisbon": "home=lisbon",
    "Oslo": "home=oslo",
    "marathon": "sport=marathon",
    "two layers": "format=layers",
}
WEAK_MEANINGS = {"Zurich": "region=zurich", "datacenter": "region=any", "bun": "installer=bun"}
"""These relate to other texts, and are not durable on their own."""
_DIMENSION_COUNT = 256


class MemoryInference(ScriptedInference):
    """Texts about one topic have the same embedding, and all others are orthogonal."""

    deadline = None

    def __init__(self):
        super().__init__(MEANINGS | WEAK_MEANINGS)
        self._durability = ScriptedInference(MEANINGS)

    def score_durability(self, texts):
        return self._durability.score_durability(texts)

    def embed_texts(self, texts):
        matrix = np.zeros((len(texts), _DIMENSION_COUNT), np.float32)
        for row, text in zip(matrix, texts, strict=True):
            row[zlib.crc32(min(self._get_meanings(text), default=text).encode()) % _DIMENSION_COUNT] = 1
        return matrix

    def embed_tokens(self, texts):
        return [random.Random(int(row.argmax())).randbytes(96) for row in self.embed_texts(texts)]


def install_inference(monkeypatch):
    """Make every context that may use the model use the scripted one."""
    inference = MemoryInference()
    monkeypatch.setattr(Context, "inference", property(lambda context: inference if context.use_model else None))
    return inference


def add_thread(workspace, request, reply="Done.", *, days_ago=1, **options):
    thread = ClaudeCodeThread(workspace, age_seconds=days_ago * DAY_SECONDS, **options)
    thread.add_exchange(request, reply)
    return thread


def run_memory(*arguments, **options):
    return run_command("memory", *arguments, **options)


def list_notes(layer="notes", state=None):
    notes = json.loads(run_memory("list", "--json").stdout)[layer]
    return [note for note in notes if state in (None, note["state"])]


def list_texts(layer="notes", state="active"):
    return [note["text"] for note in list_notes(layer, state)]


def search_texts(*arguments):
    return [note["text"] for note in json.loads(run_memory("search", "--json", *arguments).stdout)["notes"]]


def get_notes_file(workspace=""):
    return Path(get_notes_path(str(workspace)))


def replace_in_file(path, old, new):
    content = path.read_bytes()
    assert old.encode() in content
    path.write_bytes(content.replace(old.encode(), new.encode(), 1))


def delete_bullet(path, text):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(line for line in lines if not (line.startswith(b"- ") and text.encode() in line)))


def write_bullets(workspace, *texts):
    path = get_notes_file(workspace)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"- {text}\n" for text in texts), encoding="utf-8")
    return path
