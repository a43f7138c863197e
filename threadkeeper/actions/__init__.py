"""Builds change sets, and previews, applies and undoes them."""
