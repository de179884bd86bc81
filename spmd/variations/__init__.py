"""Other calls of an op and other data, from given ones.

``examples`` reads sample calls as ``Variant``s, whose tensors are ``laws`` that can take
other shapes. A move changes a variant: ``shape_moves``, ``attribute_moves``, ``crossings`` of
the kernel's ``constants``, ``rare_values``, and the ``bold_moves`` that may make a call
invalid. A ``Walk`` chains moves, and keeps the calls that its caller accepts. ``selection``
chooses those that verify explores, which keep the examples' ``invariants``.
``alterations`` change only the data of a call that is already drawn, in search of evidence.
"""

from .constants import constants_of
from .crossings import Crossings
from .examples import read_examples, redrawn
from .rare_values import rare_values
from .selection import Variations
from .variant import Variant
from .walk import Walk

__all__ = [
    "Crossings",
    "Variant",
    "Variations",
    "Walk",
    "constants_of",
    "rare_values",
    "read_examples",
    "redrawn",
]
