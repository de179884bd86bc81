"""``sharded``, and Paddle's SPMD rule API over the catalogue. Importing loads no paddle."""

from .attrs import DistTensorSpec, TensorDistAttr
from .lookup import contains_spmd_rule, get_phi_spmd_rule
from .process_mesh import ProcessMesh
from .sharding import sharded

__all__ = [
    "DistTensorSpec",
    "ProcessMesh",
    "TensorDistAttr",
    "contains_spmd_rule",
    "get_phi_spmd_rule",
    "sharded",
]
