"""What ``explain`` shows: the collectives, the tables and the drawings."""
