"""What an event is: how it is checked, stored, cancelled and erased."""
