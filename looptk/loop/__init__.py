"""The engine, and each step of it as one function that every door calls."""
