"""Make other valid calls of an op from its samples, for ``--explore`` and ``--discover``."""

from .examples import read_examples, redrawn
from .probe import KernelProbe
from .variant import Variant
from .walk import Walk

__all__ = ["KernelProbe", "Variant", "Walk", "read_examples", "redrawn"]
