"""The pages for people, at /manage."""
