"""One task, from claim to release."""
