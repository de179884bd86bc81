"""Fused attention kernels, which share the way that query heads are grouped."""
