"""Plain values and small helpers that every other floor uses."""
