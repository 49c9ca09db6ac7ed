"""The repository's own commit hooks. looptk commits with plumbing, so it runs them itself."""
