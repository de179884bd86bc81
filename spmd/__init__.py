"""SPMD rules: how an op's tensors are sharded over a device mesh."""
