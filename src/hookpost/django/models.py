"""There are no models, but Django sends its migration signals only to apps with this module."""
