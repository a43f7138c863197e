"""Every tuned number of the rule detectors. A score or a weight is in log-odds."""

WARNING_SCORE = 0.0
HINT_SCORE = -1.0
ADJUDICATION_SCORE = 2.0
"""The Anthropic back end, if it is enabled, decides the findings that score less."""
RELATED_RULE_SCORE = 2.5
"""A conflict cites a third rule only with this score."""
CERTAIN_SCORE = 5.5
"""The score of a pair that its wording decides, before the weights of its context."""
MAX_MODEL_SCORE = 3.5
"""The limit on one direction's score, so that the model cannot outweigh a stated restriction."""
REVERSE_CHECK_SCORE = -2.0
"""A pair that scores less in one direction is not scored in the other."""

WORDED_EXPIRY_DURABILITY = 0.35
"""A rule with a past deadline is expired, unless the model's probability that it still holds exceeds this."""
UNWORDED_EXPIRY_DURABILITY = 0.06
"""The same limit for a rule with a past date that no wording marks as a deadline."""

# Signals for both relations.
MUTUAL_NEIGHBOR_WEIGHT = 1.3
TRANSLATION_WEIGHT = 0.8
"""Two languages share no terms, so a high similarity between them is rare."""

# Signals for a conflict.
UPDATE_WEIGHT = 1.8
DATED_WEIGHT = 0.3
REPLACEMENT_WEIGHT = 0.9
EXCLUSIVE_CHOICE_WEIGHT = 1.0
CHANGED_NUMBER_WEIGHT = 1.3
SINGLE_PURPOSE_WEIGHT = 1.3
"""A project has one package manager, whereas it can have two databases."""
EXCLUSIVITY_WEIGHT = 0.9

# Signals against a conflict.
CONFLICT_BASE_WEIGHT = -1.85
NO_SHARED_WORDING_WEIGHT = -1.3
CROSS_LANGUAGE_WEIGHT = -0.4
AGREEMENT_WEIGHT = -1.2
TWO_PROHIBITIONS_WEIGHT = -0.8
OTHER_OBJECT_WEIGHT = -1.4
"""One rule requires a thing, and the other forbids another thing."""
CONDITION_WEIGHT = -0.8
WORDING_CONDITION_WEIGHT = -2.4
"""Replaces `CONDITION_WEIGHT` where no model reads the condition."""
EXCEPTION_WEIGHT = -2.2
QUALIFIER_WEIGHT = -2.0
SCOPE_TITLE_WEIGHT = -2.2
OTHER_EVENT_WEIGHT = -3.0
HISTORY_WEIGHT = -2.2
ADDITION_WEIGHT = -0.9
NEARBY_WEIGHT = -3.0
LONG_RULE_WEIGHT = -0.7
TRUNCATION_WEIGHT = -4.0
"""The model reads only a part of so long a pair, and its words and numbers differ by chance."""
CONFLICT_SIZE_WEIGHT = -0.5

# Signals against a duplicate.
DUPLICATE_BASE_WEIGHT = -1.6
DIFFERENT_VALUE_WEIGHT = -1.8
NEARBY_DUPLICATE_WEIGHT = -1.2
DESCRIPTION_WEIGHT = -0.5
CONTINUATION_WEIGHT = -1.5
"""A later sentence of a list item depends on the first one."""
PRIVATE_COPY_WEIGHT = -6.0
"""A project file repeats a user-wide rule for the rest of the team."""
DUPLICATE_SIZE_WEIGHT = -1.0

# Signals against both.
TOPIC_HEADING_WEIGHT = -0.5
DISTINCT_HEADING_WEIGHT = -1.5
DISTINCT_LEAD_IN_WEIGHT = -2.5
REFERENCE_WEIGHT = -1.5
CONTEXT_FACTOR = 0.25
"""Multiplies the weights of headings and lead-ins where the model reads them too."""
WORDING_PENALTY_FACTOR = 4.0
"""Multiplies the signals against a pair with equal wording, which parallel sections and catalogs often have."""

SMALL_RULE_COUNT = 15
LARGE_RULE_COUNT = 110
"""A size weight applies to the logarithm of the number of rules, within these two bounds."""
MAX_SIMPLE_RULE_BYTES = 150
MAX_PAIR_BYTES = 360
MIN_SUBJECT_OVERLAP = 0.15
MAX_SHARED_CONDITION_RATIO = 0.2
NEARBY_STATEMENT_COUNT = 2
MIN_TERM_COUNT = 2
MIN_TERM_OVERLAP = 0.4
TEMPLATE_TERM_OVERLAP = 0.55
PARALLEL_TERM_OVERLAP = 0.6
PARALLEL_PAIR_COUNT = 2
"""Two sections with this many similar statements describe two subjects in one format."""
MAX_DUPLICATES_PER_FILE_PAIR = 3
MAX_EVIDENCE_COUNT = 6
MAX_ADJUDICATION_COUNT = 20

# Bounds on the work. One relation takes about as long as two embeddings.
MAX_RULE_LENGTH = 600
MAX_HEADING_BYTES = 48
MAX_DATED_RULE_COUNT = 20
MAX_POSTING_COUNT = 40
LEXICAL_NEIGHBOR_COUNT = 4
NEIGHBOR_COUNT = 2
RETRIEVED_NEIGHBOR_COUNT = 8
MAX_SIMILARITY = 0.4
MIN_PRIORITY = -0.135
PRIORITY_PER_WEIGHT = 0.05
"""The similarity that one unit of a pair's weights is worth when the pairs compete for the model's time."""
BASE_PAIR_COUNT = 10
PAIRS_PER_RULE = 0.35
