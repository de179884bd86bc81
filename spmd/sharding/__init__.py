"""What the adapters to PyTorch, JAX and Paddle have in common. It imports no framework."""
