"""Notes, the profile and their ranking."""
