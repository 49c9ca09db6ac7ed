"""Runs coding agents over a backlog unattended, and referees their work."""

__version__ = "0.1.0"
