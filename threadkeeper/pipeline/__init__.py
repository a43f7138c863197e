"""Collects values from runtimes and storage, runs the detectors and applies the finding lifecycle."""
