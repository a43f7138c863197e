"""Reads and compares the layers of settings."""
