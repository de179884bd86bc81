"""Make other valid calls of an op from its samples, for ``--explore`` and ``--discover``."""

from .exploring import explore
from .reading import read_examples, redrawn
from .running import Runner
from .variants import Variant
from .walk import Walk

__all__ = ["Runner", "Variant", "Walk", "explore", "read_examples", "redrawn"]
