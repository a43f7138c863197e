"""The examinations of `doctor`."""
