"""`Dispatcher` and its view for one tenant: a thin face over the queue and the worker."""
