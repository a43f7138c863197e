"""Every tuned value of the commitment detector. `benchmarks/accuracy_commitments.py` measures their effect."""

from threadkeeper.core.units import SECONDS_PER_DAY

# Confidence that an item is durable.
WARNING_CONFIDENCE = 0.7
CORROBORATED_CONFIDENCE = 0.45
"""Suffices for an item that overturns a rule, or is partly persisted."""
REPEATED_CONFIDENCE = 0.6
HINT_CONFIDENCE = 0.25
"""Below this, an exchange is not stored."""
SAVE_CLAIM_CONFIDENCE = 0.9
"""The lower bound for an item that the agent claims to have saved."""
CERTAIN_CONFIDENCE = 0.9
"""Below this, the adjudicator decides."""

# The log-odds of a text are those of the durability model times MODEL_WEIGHT, plus the weight of each signal.
MODEL_WEIGHT = 1.35
EXCHANGE_SHARE = 0.5
"""The share of those log-odds that the model's reading of a short exchange as a whole contributes."""
REQUEST_WEIGHTS = {
    "bias": -0.85,
    "salience": 1.6,
    "acknowledgement": 0.3,
    "save_request": 5.6,
    "permanence": 0.4,
    "directive": 0.9,
    "repetition": 1.7,
    "change": 0.4,
    "part": -2.8,
    "defect": -0.6,
    "question": -0.8,
    "inquiry": -2.5,
    "joke": -8.5,
    "long_request": -3.2,
    "temporary": -3.0,
    "resolution": -4.5,
}
PROMISE_WEIGHTS = {
    "bias": -0.5,
    "short_reply": 0.9,
    "acknowledgement": 1.4,
    "permanence": 2.7,
    "complaint": 2.7,
    "writing_complaint": 1.5,
    "long_request": -1.0,
    "completion": -1.2,
    "advice": -1.7,
    "joke": -8.5,
    "temporary": -2.0,
}
ACKNOWLEDGED_RULE_DURABILITY = 0.4
"""The lower bound on the probability of an "always" or "never" imperative that the agent only acknowledged."""
LONG_REQUEST_BYTES = 900

# The selection of passages and sentences.
EDGE_LENGTH = 600
"""The length of the start or the end of a message, where the user says what the message is for."""
RUN_ON_TOKEN_COUNT = 36
LONG_MESSAGE_PASSAGE_COUNT = 6
MAX_CUED_PASSAGE_COUNT = 12
MAX_UNCUED_PASSAGE_COUNT = 8
MAX_PROMISE_COUNT = 3
UNMARKED_PROMISE_DURABILITY = 0.3
"""From this probability of a whole exchange on, its reply is searched for a promise."""
MAX_SENTENCE_COUNT = 8
SENTENCE_CONFIDENCE_RATIO = 0.6
"""A sentence of a durable passage is quoted if its confidence reaches this share of the best sentence's."""

# Relations between a commitment and a statement, or between commitments.
NEIGHBOR_COUNT = 3
STATEMENT_NEIGHBOR_COUNT = 4
HINT_NEIGHBOR_COUNT = 2
"""Hints far outnumber warnings, and each neighbor costs two model calls."""
PERSISTED_ENTAILMENT = 0.8
CHANGE_ENTAILMENT = 0.9
"""Replaces `PERSISTED_ENTAILMENT` for the news of a change, and below `STATED_SIMILARITY`."""
STATED_SIMILARITY = 0.08
MIN_SIMILARITY = 0.025
CERTAIN_AGREEMENT = 1.7
"""The sum of the entailments in both directions that suffices below `MIN_SIMILARITY`."""
SIMILAR_ENTAILMENT = 0.3
SIMILAR_AGREEMENT = 0.33
"""The sum of the entailments in both directions at which a statement demotes a warning to a hint."""
SIMILARITY_WEIGHT = 4.0
SIMILAR_SUPPORT = 0.68
"""The lower bound for that sum plus the weighted similarity."""
SIMILAR_MAX_CONTRADICTION = 0.7
WRITTEN_AGREEMENT = 0.35
"""The sum at which a statement that the agent wrote in the same exchange states a claim."""
WRITTEN_SIMILARITY = 0.25
PARTIAL_CONVERSE = 0.6
PART_AGREEMENT = 0.75
PERSISTED_TERM_OVERLAP = 0.6
CONTRADICTION = 0.85
MIN_REPETITION_SIMILARITY = 0.2
OTHER_THREAD_SIMILARITY = 0.33
"""The model can find two rules for one occasion equivalent, such as tests and a linter before a commit."""
SAME_THREAD_ENTAILMENT = 0.5
SAME_THREAD_SIMILARITY = 0.55
SAME_PROJECT_ENTAILMENT = 0.7
SAME_FAMILY_ENTAILMENT = 0.9
RETRACTION_SIMILARITY = 0.4
REPETITION_MAX_CONTRADICTION = 0.6
MIN_UPDATE_SIMILARITY = 0.2

# The probability that a later message ends a commitment.
DISPUTED_UPDATE = 0.55
"""In the next message, it demotes a warning to a hint."""
ADJACENT_UPDATE = 0.93
DISTANT_UPDATE = 0.85

# Ages.
STALE_SECONDS = 30 * SECONDS_PER_DAY
WRITE_DELAY_SECONDS = 60
"""A file that changed within this time after a reply was changed by that reply's exchange."""
