"""The backends on SQLite: a file, or memory."""
