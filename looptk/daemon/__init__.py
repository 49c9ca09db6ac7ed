"""A door: the same run, entered again when files change."""
