"""Durability, entailment and embeddings: the local model and the Anthropic back end."""
