"""A scripted model, and a way to run the commitment stages on real threads with it."""

import os
import re
import time

from threadkeeper.inference.engine import InferenceTimeoutError, Neighbor, RelationScores
from threadkeeper.pipeline.commitments import collect_commitment_findings, update_commitments
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.instructions import build_snapshot
from threadkeeper.pipeline.threads.indexing import index_messages
from threadkeeper.pipeline.threads.loading import load_threads

DAY_SECONDS = 86_400


class ScriptedInference:
    """A text is durable if it contains a key of `meanings`. Each meaning is `topic=value`.

    Texts with the same meanings entail each other, and those with two values of one topic contradict each other.
    """

    def __init__(self, meanings, version="1"):
        self.meanings = meanings
        self.version = version
        self.scored_texts = []
        self.max_scored_count = None

    def score_durability(self, texts):
        self.scored_texts += texts
        if self.max_scored_count is not None and len(self.scored_texts) > self.max_scored_count:
            raise InferenceTimeoutError("scripted timeout")
        return [0.99 if self._get_meanings(text.split("Assistant:")[-1]) else 0.001 for text in texts]

    def score_relations(self, pairs):
        scores = []
        for premise, hypothesis in ((self._get_meanings(first), self._get_meanings(second)) for first, second in pairs):
            is_entailed = bool(hypothesis) and hypothesis.items() <= premise.items()
            is_contradicted = any(premise.get(topic, value) != value for topic, value in hypothesis.items())
            scores.append(RelationScores(float(is_entailed), float(is_contradicted)))
        return scores

    def find_neighbors(self, queries, candidates, count):
        return [
            [
                Neighbor(index, 0.8)
                for index, candidate in enumerate(candidates)
                if self._get_meanings(query).keys() & self._get_meanings(candidate).keys()
            ][:count]
            for query in queries
        ]

    def _get_meanings(self, text):
        return dict(
            meaning.split("=")
            for key, meaning in self.meanings.items()
            if re.search(rf"\b{key}\b" if key.isascii() else key, text, re.IGNORECASE | re.ASCII)
        )


def create_context(inference=None):
    context = Context(use_model=False)
    context.inference = inference
    return context


def check_commitments(workspace, inference=None, context=None):
    """Return the commitment findings of `workspace`, as one run of `check` computes them."""
    context = context or create_context(inference)
    threads = load_threads(context, [str(workspace)])
    index_messages(context, threads)
    update_commitments(context, threads)
    return collect_commitment_findings(context, build_snapshot(context, str(workspace), threads))


def write_rules(path, *rules, age_seconds=2 * DAY_SECONDS):
    """Write `rules` as a list. By default the file is older than the threads of a test."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"- {rule}\n" for rule in rules), encoding="utf-8")
    os.utime(path, (time.time() - age_seconds,) * 2)
    return path
