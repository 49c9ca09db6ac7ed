"""The service that has a repository's issues and pull requests."""
