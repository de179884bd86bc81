"""Turn a fit into a draft: each notation's arguments, the branches, guards and docstring."""
