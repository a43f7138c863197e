"""Queries on a workspace's working tree and git history."""
