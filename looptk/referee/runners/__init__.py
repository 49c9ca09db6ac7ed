"""Test runners, one a file, each with a RUNNER that follows `protocol.Runner`."""
