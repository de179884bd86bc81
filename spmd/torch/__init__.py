"""Generated rules as sharding strategies of PyTorch's DTensor."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "spmd.torch needs PyTorch: pip install torch", name="torch"
    )

from .placements import (
    from_device_mesh,
    from_dtensor,
    from_placements,
    to_device_mesh,
    to_placements,
)
from .registration import register
from .sharding import sharded

__all__ = [
    "from_device_mesh",
    "from_dtensor",
    "from_placements",
    "register",
    "sharded",
    "to_device_mesh",
    "to_placements",
]
