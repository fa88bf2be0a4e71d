"""The worker: one thread takes turns at the queue, and one runs the requests on asyncio."""
