"""The gates that looptk puts every task's own change before. One check a file."""
