"""One Django migration for each of the storage's own, under the same name."""
