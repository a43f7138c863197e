"""Runs the rule detectors on instruction text, with no model or with a scripted one."""

from datetime import date
from types import SimpleNamespace

from threadkeeper.core.instructions import InstructionFile
from threadkeeper.inference.engine import Neighbor, RelationScores
from threadkeeper.pipeline.rule_detection import detect_rule_findings
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot

TODAY = date(2027, 1, 8)
WORKSPACE = "/work/shop"
CONTRADICTION = RelationScores(0.001, 0.97)
ENTAILMENT = RelationScores(0.97, 0.001)
NEUTRAL = RelationScores(0.001, 0.001)


class ScriptedInference:
    """Gives `scores` to the pairs that contain both `keywords`, and finds every other pair neutral."""

    version = "scripted"

    def __init__(self, keywords, scores, reverse_scores=None):
        self.keywords = keywords
        self.scores = {keywords: scores, keywords[::-1]: reverse_scores or scores}
        self.scored_pairs = []

    def find_neighbors(self, queries, candidates, count):
        return [
            [
                Neighbor(index, 0.6)
                for index, candidate in enumerate(candidates)
                if self._get_scores(query, candidate) != NEUTRAL
            ][:count]
            for query in queries
        ]

    def score_durability(self, texts):
        return [0.2] * len(texts)

    def score_relations(self, pairs):
        self.scored_pairs += pairs
        return [self._get_scores(*pair) for pair in pairs]

    def _get_scores(self, premise, hypothesis):
        matches = (scores for (one, other), scores in self.scores.items() if one in premise and other in hypothesis)
        return next(matches, NEUTRAL)


def build_file(text, name="CLAUDE.md", **fields):
    fields = {"layer": "project", "runtimes": ("claude-code",)} | fields
    return InstructionFile(path=f"{WORKSPACE}/{name}", text=text, **fields)


def detect_findings(*files, inference=None, adjudicator=None):
    """Each of `files` is an InstructionFile, or the text of `CLAUDE.md`."""
    files = [build_file(file) if isinstance(file, str) else file for file in files]
    snapshot = WorkspaceSnapshot(WORKSPACE, None, [], ("claude-code",), files, [])
    return detect_rule_findings(SimpleNamespace(inference=inference, adjudicator=adjudicator), snapshot, TODAY)[0]


def summarize_warnings(*files, **options):
    """Return the kind and the cited lines of each warning."""
    return [
        (finding.kind, *(item.line for item in finding.evidence))
        for finding in detect_findings(*files, **options)
        if finding.severity == "warning"
    ]
