"""Hook payloads, and the installation of command hooks and JavaScript shims."""
