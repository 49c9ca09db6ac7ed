"""Reads Python, JavaScript, TypeScript, Go and Rust into one shape, so a check is written once."""
