"""Hygiene for coding agents. Package `__init__` files import nothing, because hooks pay for every import."""
