"""Sending one request."""
