"""The way to the storage that every subject shares: transactions, look-ups and records."""
