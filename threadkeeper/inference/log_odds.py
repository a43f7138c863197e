"""Converts between probabilities and log-odds, in which evidence adds up."""

import math

_EPSILON = 0.002  # It bounds the log-odds at ±6.2, so that the model's certainty cannot outweigh all other evidence.


def compute_log_odds(probability: float) -> float:
    return math.log((probability + _EPSILON) / (1 - probability + _EPSILON))


def compute_probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
