"""API list prices, which put a figure on tokens. A subscription pays in usage limits instead."""

import re
from typing import NamedTuple


class Price(NamedTuple):
    """US dollars per million tokens."""

    input: float
    cached_input: float
    output: float

    def compute_cost(self, input_tokens: int, cached_tokens: int, output_tokens: int) -> float:
        """Return the cost of one request in US dollars. `input_tokens` are uncached."""
        return (input_tokens * self.input + cached_tokens * self.cached_input + output_tokens * self.output) / 1e6


# The first pattern found in a model's name applies. A newer model takes the price of its family.
_PRICES = (
    (r"claude-(?:fable|mythos)-5(?!-\d\b)", Price(10, 1, 50)),
    (r"claude-(?:fable|mythos)", Price(10, 0.25, 50)),
    (r"claude-(?:3-opus|opus-4(?:-[01]\b|-20|$))", Price(15, 1.5, 75)),
    (r"claude-opus-(?:4|5(?!-\d\b))", Price(5, 0.5, 25)),
    (r"claude-opus", Price(4, 0.2, 20)),
    (r"claude-(?:3.*sonnet|sonnet-4)", Price(3, 0.3, 15)),
    (r"claude-sonnet", Price(2, 0.2, 10)),
    (r"claude-haiku-4", Price(1, 0.1, 5)),
    (r"claude-haiku", Price(0.1, 0.01, 0.5)),
    (r"gpt-6.*astra", Price(10, 1, 50)),
    (r"gpt-5\.6-sol", Price(4, 0.4, 20)),
    (r"gpt-5\.6-terra", Price(2, 0.2, 12)),
    (r"gpt-5\.6-luna", Price(0.2, 0.02, 1.2)),
    (r"gpt-5\.5$", Price(5, 0.5, 30)),
    (r"gpt-5\.4-mini", Price(0.75, 0.075, 4.5)),
    (r"gpt-5\.4$", Price(2.5, 0.25, 15)),
    (r"gpt-5\.[23](?:-codex)?$", Price(1.75, 0.175, 14)),
    (r"gpt-5(?:\.1)?(?:-codex(?:-max)?)?$", Price(1.25, 0.125, 10)),
)


def find_price(model: str | None) -> Price | None:
    return next((price for pattern, price in _PRICES if re.search(pattern, model or "")), None)


def get_upper_bound_price(model: str) -> Price:
    """Return the price of `model`, or the highest known one, so that a budget is never underestimated."""
    return find_price(model) or max(price for _, price in _PRICES)
