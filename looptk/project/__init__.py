"""One clone: its files, claims and worktrees. Nothing here moves trunk."""
