"""Conversion factors. Hooks import this module."""

BYTES_PER_MEGABYTE = 1_000_000
SECONDS_PER_DAY = 86_400
