"""What hooks need to know about the config without loading its schema. Hooks import this module."""

USER_CONFIG_NAME = "config.yaml"
NOTE_INDEX_NAME = "notes.db"

THREAD_SIZE_MB = 10
CONTEXT_RATIO = 0.85
NOTIFICATION_TOKENS = 600
RETRIEVAL_TOKENS = 400
