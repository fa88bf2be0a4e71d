"""Pure rules. Nothing here reads a clock, a database or a socket."""
