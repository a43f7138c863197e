"""Loads instruction files, and reports those that do not load."""
