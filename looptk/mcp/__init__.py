"""The door for agents that speak MCP. Only `server` needs the SDK."""
