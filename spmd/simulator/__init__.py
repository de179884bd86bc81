"""Run a kernel on a simulated mesh."""
