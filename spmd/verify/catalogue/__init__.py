"""Sample calls for the shipped catalogue, a file per family of rules."""
