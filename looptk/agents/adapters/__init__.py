"""Agent programs, one a file, each with an ADAPTER that follows `protocol.Adapter`."""
