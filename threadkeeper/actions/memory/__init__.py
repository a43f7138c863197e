"""Changes to notes and the profile, and proposals for instruction files."""
