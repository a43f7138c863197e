"""Logic that several adapters share."""
