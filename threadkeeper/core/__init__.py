"""Data types, configuration, Markdown statements and redaction."""
