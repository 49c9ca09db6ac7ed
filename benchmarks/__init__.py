"""looptk's measurements. Run `scripts/bench`, or `scripts/bench NAME...` for some."""
