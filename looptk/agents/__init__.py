"""Runs a coding agent in a folder and says how that went."""
