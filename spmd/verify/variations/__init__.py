"""Make other valid calls of an op from its samples, for ``--explore`` and ``--discover``."""

from .exploring import explore
from .running import Runner
from .variants import Variant, read_examples, redrawn
from .walk import Walk

__all__ = ["Runner", "Variant", "Walk", "explore", "read_examples", "redrawn"]
