"""Make other valid calls of an op from its samples, for ``--explore`` and ``--discover``."""

from .examples import read_examples, redrawn
from .probe import Runner
from .variant import Variant
from .walk import Walk

__all__ = ["Runner", "Variant", "Walk", "read_examples", "redrawn"]
