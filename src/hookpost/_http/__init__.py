"""Making requests, and what is kept of their answers. Nothing here knows of storage or jobs.

`request_loop` runs a `sender`, which turns each request into exchanges on one of two wires:
libcurl, or the host's httpx transport.
"""
