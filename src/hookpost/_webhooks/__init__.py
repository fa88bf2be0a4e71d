"""What a webhook is: its settings, their checks, and its states."""
