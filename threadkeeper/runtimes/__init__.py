"""Adapters: the only code that knows a runtime's name or format."""
