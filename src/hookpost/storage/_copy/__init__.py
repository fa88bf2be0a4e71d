"""Moving all the data from one built-in storage to another."""
