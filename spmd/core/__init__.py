"""Meshes, specs, results and signatures: the values that every layer shares."""
