"""Signs that code only looks right. `search` finds those that a change adds."""
