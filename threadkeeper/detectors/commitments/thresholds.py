"""Every tuned value of the commitment detector. `benchmarks/accuracy_commitments.py` measures their effect."""

# Confidence that an item is durable.
WARNING_CONFIDENCE = 0.7
HINT_CONFIDENCE = 0.35
"""Below this, an exchange is not stored."""
SAVE_CLAIM_CONFIDENCE = 0.9
"""The lower bound for an item that the agent claims to have saved."""
CERTAIN_CONFIDENCE = 0.9
"""Below this, the adjudicator decides."""

# Added to the log-odds of the durability model.
USER_BIAS = -1.0
PROMISE_BIAS = -0.5
CUE_WEIGHT = 2.5
ACKNOWLEDGEMENT_WEIGHT = 1.0
PROMISE_WEIGHT = 1.0
LONG_MESSAGE_WEIGHT = -1.5
TEMPORARY_WEIGHT = -3.0
RETRACTION_WEIGHT = -4.0

# The selection of passages and sentences.
LONG_MESSAGE_PASSAGE_COUNT = 6
MAX_CUED_PASSAGE_COUNT = 12
MAX_UNCUED_PASSAGE_COUNT = 8
MAX_PROMISE_COUNT = 3
MAX_SENTENCE_COUNT = 8
SENTENCE_PROBABILITY_RATIO = 0.6
"""A sentence of a durable passage is quoted if its probability reaches this share of the best sentence's."""

# Relations between a commitment and a statement, or between commitments.
NEIGHBOR_COUNT = 3
MIN_SIMILARITY = 0.1
PERSISTED_ENTAILMENT = 0.5
WRITTEN_ENTAILMENT = 0.05
"""Suffices for a statement that the agent wrote in the same exchange."""
PERSISTED_TERM_OVERLAP = 0.6
CONTRADICTION = 0.9
MIN_REPETITION_SIMILARITY = 0.2
SAME_THREAD_ENTAILMENT = 0.5
SAME_THREAD_SIMILARITY = 0.55
SAME_PROJECT_ENTAILMENT = 0.7
SAME_FAMILY_ENTAILMENT = 0.9
RETRACTION_SIMILARITY = 0.4
RETRACTION_CONTRADICTION = 0.6

# Ages.
STALE_SECONDS = 30 * 86_400
WRITE_DELAY_SECONDS = 60
"""A file that changed within this time after a reply was changed by that reply's exchange."""
