"""Every tuned number of the rule detectors. A score or a weight is in log-odds."""

WARNING_SCORE = 2.5
HINT_SCORE = 1.0
ADJUDICATION_SCORE = 4.0
"""The Anthropic back end, if it is enabled, decides the findings that score less."""
CERTAIN_SCORE = 8.0
"""The score of a pair that its wording decides, before the weights of its context."""
MAX_MODEL_SCORE = 5.0
REVERSE_CHECK_SCORE = -1.0
"""A pair that scores less in one direction is not scored in the other."""

# Signals for a conflict.
UPDATE_WEIGHT = 2.0
REPLACEMENT_WEIGHT = 2.0
EXCLUSIVE_CHOICE_WEIGHT = 2.0
CHANGED_NUMBER_WEIGHT = 1.0
OPPOSITE_POLARITY_WEIGHT = 0.5

# Signals against a conflict.
AGREEMENT_WEIGHT = -2.5
CONDITION_WEIGHT = -2.0
EXCEPTION_WEIGHT = -4.0
QUALIFIER_WEIGHT = -3.0
HISTORY_WEIGHT = -3.0
ADDITION_WEIGHT = -2.0

# Signals against a duplicate.
DIFFERENT_VALUE_WEIGHT = -3.0
CONTINUATION_WEIGHT = -1.5
"""A later sentence of a list item depends on the first one."""
PRIVATE_COPY_WEIGHT = -6.0
"""A project file repeats a user-wide rule for the rest of the team."""

# Signals against both.
TOPIC_HEADING_WEIGHT = -0.5
DISTINCT_HEADING_WEIGHT = -1.5
DISTINCT_LEAD_IN_WEIGHT = -2.5
NEARBY_WEIGHT = -2.0
REFERENCE_WEIGHT = -1.5
WORDING_PENALTY_FACTOR = 4.0
"""Multiplies the signals against a pair with equal wording, which parallel sections and catalogs often have."""

NEARBY_STATEMENT_COUNT = 2
MIN_TERM_COUNT = 2
MIN_TERM_OVERLAP = 0.4
PARALLEL_TERM_OVERLAP = 0.6
PARALLEL_PAIR_COUNT = 2
"""Two sections with this many similar statements describe two subjects in one format."""
MAX_DUPLICATES_PER_FILE_PAIR = 3
MAX_EVIDENCE_COUNT = 6
MAX_ADJUDICATION_COUNT = 20

# Bounds on the work. One relation takes about as long as two embeddings.
MAX_RULE_LENGTH = 600
MAX_POSTING_COUNT = 40
LEXICAL_NEIGHBOR_COUNT = 4
NEIGHBOR_COUNT = 3
RETRIEVED_NEIGHBOR_COUNT = 8
MIN_SIMILARITY = 0.15
PRIORITY_PER_WEIGHT = 0.05
"""The similarity that one unit of a pair's weights is worth when the pairs compete for the model's time."""
BASE_PAIR_COUNT = 24
PAIRS_PER_RULE = 0.7
