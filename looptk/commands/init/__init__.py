"""`init` and `demo`: getting a repository ready for the loop."""
