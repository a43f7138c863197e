"""Every tuned value of memory. `benchmarks/memory_accuracy.py` measures their effect."""

# The write policy.
NOTE_CONFIDENCE = 0.5
"""An item that was said once needs this confidence of being durable, unless it contradicts a note."""
VERIFIED_CONFIDENCE = 0.7

# Relations between notes.
NEIGHBOR_COUNT = 4
MIN_SIMILARITY = 0.25
DUPLICATE_ENTAILMENT = 0.6
COVERING_ENTAILMENT = 0.95
COVERING_SIMILARITY = 0.6
CONTRADICTION = 0.85
ANNOUNCED_CONTRADICTION = 0.5
"""Suffices, in one direction, if the wording of the later text announces a change."""
ANNOUNCED_SIMILARITY = 0.35
SUPPORT_ENTAILMENT = 0.3
MAX_DEDUPLICATION_ROUNDS = 3

# Ages.
GOAL_REVIEW_SECONDS = 60 * 86_400
TIME_BOUND_REVIEW_SECONDS = 30 * 86_400

# Retrieval.
EMBEDDING_WEIGHT = 0.7
MIN_RELEVANCE = 0.15
MIN_RELATIVE_RELEVANCE = 0.5
"""A result needs this share of the best result's relevance."""
MIN_RANKING_RELEVANCE = 0.4
"""The worker's ranking is injected unasked, so it needs more than a search."""
