"""SQLite databases for the index and the user's data, and thread archives."""
