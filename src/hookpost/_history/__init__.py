"""Reading back what is stored. Nothing here writes."""
