"""Every tuned value of memory. `benchmarks/memory_accuracy.py` measures their effect."""

from threadkeeper.core.units import SECONDS_PER_DAY

# The write policy.
NOTE_CONFIDENCE = 0.5
"""An item that was said once needs this confidence of being durable, unless it contradicts a note."""
TASK_CONFIDENCE = 0.85
"""Replaces `NOTE_CONFIDENCE` if the message also requests one action or reports a defect."""
WORDED_CONFIDENCE = 0.33
"""Suffices if the item is worded as a rule, or describes the user or their team."""
FACT_DURABILITY = 0.08
"""The model's probability that suffices for such a description, or for a remark.

A remark is a short message that is no task or question, and got a short reply.
"""
REMARK_DURABILITY = 0.04
"""Suffices for a remark that is declarative or worded as a rule, or describes the user or their team."""
CANDIDATE_DURABILITY = 0.002
"""From here on, a remark is tested for a contradiction with a note."""
VERIFIED_CONFIDENCE = 0.7
MAX_CANDIDATE_MESSAGE_LENGTH = 400
MAX_QUOTED_MESSAGE_LENGTH = 200
"""A shorter message is quoted whole, so that its other words find the note too."""

# Relations between notes.
NEIGHBOR_COUNT = 4
MIN_SIMILARITY = 0.15
MIN_DUPLICATE_SIMILARITY = 0.33
DUPLICATE_SIMILARITY = 0.4
"""From here on, `CLOSE_ENTAILMENT` and `COVERING_ENTAILMENT` apply."""
DUPLICATE_ENTAILMENT = 0.85
CLOSE_ENTAILMENT = 0.7
COVERING_ENTAILMENT = 0.95
MIN_UPDATE_SIMILARITY = 0.1
"""A changed fact is less similar to the old one than a repetition is, because it names another value."""
RARE_TERM_NOTE_COUNT = 2
UPDATE = 0.84
"""The probability that a later note ends an earlier one, like the `_UPDATE` values below."""
CLOSE_SIMILARITY = 0.2
"""From here on, `CLOSE_UPDATE` applies. Below, the later note must also announce a change."""
CLOSE_UPDATE = 0.55
RESULT_UPDATE = 0.25
"""Applies to two results of one search that share a term."""
SUPPORT_ENTAILMENT = 0.3
MAX_DEDUPLICATION_ROUNDS = 3

# Ages.
GOAL_REVIEW_SECONDS = 60 * SECONDS_PER_DAY
TIME_BOUND_REVIEW_SECONDS = 30 * SECONDS_PER_DAY

# Retrieval.
EMBEDDING_WEIGHT = 0.65
ALIGNED_NOTE_COUNT = 48
ALIGNMENT_WEIGHT = 0.45
RERANKED_NOTE_COUNT = 10
ANSWER_WEIGHT = 0.3
"""The share of a search result's relevance that is the probability that the note answers the query."""
MIN_RELEVANCE = 0.01
MIN_BEST_RELEVANCE = 0.06
"""If no note is this relevant and none has a term of the query, the query is unrelated."""
UNCERTAIN_RESULT_COUNT = 3
CERTAIN_RELEVANCE = 0.15
"""Results after the first `UNCERTAIN_RESULT_COUNT` need this relevance."""
MIN_RELATIVE_RELEVANCE = 0.1
"""A result needs this share of the best result's relevance."""
COMPARED_RESULT_COUNT = 4
COMPARED_RELEVANCE = 0.18
"""This many of the best results, if they are this relevant, are tested for contradictions."""
MIN_RANKING_TERM_COUNT = 3
MIN_RANKING_RELEVANCE = 0.26
"""The worker's ranking is injected unasked, so it needs more than a search."""
