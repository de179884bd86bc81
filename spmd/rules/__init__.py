"""The shipped bodies, a file per family of ops."""
