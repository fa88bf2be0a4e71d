"""Plain values and small helpers that every other package uses."""
