"""The rule files of editors whose threads are not read."""
