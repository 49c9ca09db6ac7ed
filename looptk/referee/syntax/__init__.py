"""Reads other people's source by syntax tree: `trees` parses, and each language has a module."""
