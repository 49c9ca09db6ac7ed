"""What is closed to a coder: whatever decides the verdict."""
