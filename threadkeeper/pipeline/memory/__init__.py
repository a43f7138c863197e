"""Supplies notes with messages and commitments, and reads them as the viewer."""
