"""The index: a cache of what was read from transcripts, which resumes where it stopped."""
