"""The stages of the `unpersisted-commitment` detector."""
