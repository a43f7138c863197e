"""Lists threads, and keeps their statistics and messages up to date in the index."""
