"""Decides whether a commit may land. Knows nothing of agents or of claims."""
