"""The worker: one scheduler that decides what to start, on a thread beside the request loop."""
