"""Dropout. Each shard draws a mask of its own.

With a seed of its own the kernel would give every shard the same mask, so nothing is split.
"""

from spmd import Notation, TensorSpec, letters, notation, rule

_SETTLED_FIRST = (
    "A pending sum passes only if nothing is drawn: Paddle's own runtime may give its"
    " shares two masks."
)


def _has_own_seed(seed_tensor: TensorSpec | None, fix_seed: bool) -> bool:
    """Only a JAX key gives each shard a seed. It is typed, or else 2 or 4 words."""
    if seed_tensor is None:
        return fix_seed
    return seed_tensor.shape not in ((), (2,), (4,))


@rule("DropoutFwdInferSpmd", declines=_SETTLED_FIRST)
def dropout(
    x: TensorSpec,
    seed_tensor: TensorSpec | None,
    /,
    *,
    p: float,
    is_test: bool,
    fix_seed: bool = False,
) -> Notation:
    dims, drops = letters(x.ndim), p != 0 and not is_test
    return notation(
        [dims, seed_tensor and "_" * seed_tensor.ndim],
        {"out": dims, "mask": dims},
        linear="" if drops else "x",
        whole=dims if drops and _has_own_seed(seed_tensor, fix_seed) else "",
        random=dims if drops else None,
        constant=["mask"],
    )


@rule("DropoutBwdInferSpmd")
def dropout_grad(out_grad: TensorSpec, /) -> Notation:
    return notation("...,_->...,...")


@rule("FusedDropoutAddSpmd", declines=_SETTLED_FIRST)
def dropout_add(
    x: TensorSpec,
    y: TensorSpec,
    seed_tensor: TensorSpec | None,
    /,
    *,
    p: float,
    is_test: bool,
    fix_seed: bool = False,
) -> Notation:
    dims, drops = letters(x.ndim), p != 0 and not is_test
    return notation(
        [dims, dims, seed_tensor and "_" * seed_tensor.ndim],
        {"out": dims, "seed_offset": "2"},
        linear="" if drops else "x+y",
        whole=dims if drops and _has_own_seed(seed_tensor, fix_seed) else "",
        random=dims if drops else None,
        constant=["seed_offset"],
    )


@rule("FusedDropoutAddGradInferSpmd")
def dropout_add_grad(out_grad: TensorSpec, /) -> Notation:
    """The kernel draws its piece's mask again, so pass ``out_grad`` cut as ``out`` was.

    No argument tells how that was, and the rule keeps the cut that it is given.
    """
    outputs = {"out": "...", "seed_offset": "2"}
    return notation(
        ["...", "...", "_"], outputs, constant=["seed_offset"], random="..."
    )
