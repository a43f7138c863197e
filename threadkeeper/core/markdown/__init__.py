"""Parses instruction files into statements, and edits them in place."""
