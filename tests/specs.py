"""Placements in a few characters: R, S1 or P per mesh dimension, as in "S0,P(max)"."""

from spmd import Mesh, TensorSpec


def spec(shape, placement="R", mesh=None):
    """The mesh has size 2 in each dimension, unless its shape is given."""
    uses = placement.split(",")
    dims = [
        [a for a, use in enumerate(uses) if use == f"S{d}"] for d in range(len(shape))
    ]
    partial = {a: use[2:-1] or "sum" for a, use in enumerate(uses) if use[0] == "P"}
    made = TensorSpec(shape, Mesh(mesh or (2,) * len(uses)), dims, partial)
    assert short(made) == placement.replace("P(sum)", "P")
    return made


def short(entry):
    """The placement of a spec, as `spec` takes it; a list of them for a tuple."""
    if not isinstance(entry, TensorSpec):
        return None if entry is None else [short(item) for item in entry]
    uses = {axis: f"S{dim}" for dim, axes in enumerate(entry.dims) for axis in axes}
    for axis, kind in entry.partial.items():
        uses[axis] = "P" if kind == "sum" else f"P({kind})"
    return ",".join(uses.get(axis, "R") for axis in range(entry.mesh.ndim))


def placements(result):
    return short(result.inputs), short(result.outputs)
