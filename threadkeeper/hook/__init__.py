"""`threadkeeper-hook`: the per-turn process. Its usual path imports only `os`, `json`, `sqlite3` and the like."""
