"""What the command line and MCP both call. Each function returns the `--json` object."""
