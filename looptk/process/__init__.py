"""Runs other people's programs, and leaves none of them behind."""
