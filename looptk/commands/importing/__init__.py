"""`import`: reads the backlogs of other tools. Each format has a file, and a line in `formats`."""
