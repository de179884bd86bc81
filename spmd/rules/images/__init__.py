"""Ops on batches of images, which share the geometry of sliding windows."""
