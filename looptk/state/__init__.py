"""The three state files, the claim markers, and the lock under which they change."""
