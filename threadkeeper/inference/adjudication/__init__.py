"""The optional Anthropic back end, which decides what the local model is unsure of."""
