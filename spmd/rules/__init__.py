"""The catalogue's bodies, a file per family of ops, each with its samples beside it."""
