"""A body as values: expressions, statements and guards, and the emitter that prints them."""
