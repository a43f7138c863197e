"""The adapter for OpenClaw."""
