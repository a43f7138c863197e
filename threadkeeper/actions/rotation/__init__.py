"""Rotation: the handoff, the archive and the bookmark, as one change set."""
