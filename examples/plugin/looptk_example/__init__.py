"""A runner, an adapter and a gate for looptk. See docs/plugins.md."""
