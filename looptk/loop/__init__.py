"""Many tasks, until a stop."""
