"""The config defaults that hooks need without loading the config's schema. Hooks import this module."""

THREAD_SIZE_MB = 10
CONTEXT_RATIO = 0.85
NOTIFICATION_TOKENS = 600
RETRIEVAL_TOKENS = 400
