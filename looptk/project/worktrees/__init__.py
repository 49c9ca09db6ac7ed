"""Where a task is worked on, and how that work gets into the person's repository."""
