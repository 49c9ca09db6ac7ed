"""What a stage has in hand: the task, its agents and its test runs."""
