"""Ops that read or write at given positions, which share the terms of an index."""
