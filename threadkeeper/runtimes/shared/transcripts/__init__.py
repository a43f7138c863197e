"""Readers of the transcript formats and tool calls that several runtimes have in common."""
