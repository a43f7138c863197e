"""What hooks deliver, and what they have delivered. Hooks import this package."""
