"""The analysis that the detectors of conflicting, superseded, duplicate and expired rules share."""
