"""Fourier transforms, and the framing of signals. All are linear along whole axes."""

from collections.abc import Callable, Sequence

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import (
    KINDS,
    along,
    check_choice,
    check_ints,
    check_rank,
    normalize_axes,
)


@rule("FftC2CInferSpmd", "FftC2CGradInferSpmd")
def fft_c2c(x: TensorSpec, /, *, axes: Sequence[int]) -> Notation:
    return _transform(x, axes, lambda n: (n, n))


@rule("FftR2CInferSpmd", "FftR2CGradInferSpmd")
def fft_r2c(x: TensorSpec, /, *, axes: Sequence[int], onesided: bool) -> Notation:
    return _transform(x, axes, lambda n: (n, _half(n) if onesided else n))


@rule("FftC2RInferSpmd")
def fft_c2r(x: TensorSpec, /, *, axes: Sequence[int], last_dim_size: int) -> Notation:
    def lengths(n: int) -> tuple[int, int]:
        if last_dim_size < 0 or (not last_dim_size and n in (0, 1)):
            raise SpmdError(
                f"{n} bins and last_dim_size {last_dim_size} give no signal"
            )
        if last_dim_size and -1 < n < _half(last_dim_size):
            raise SpmdError(f"{n} bins are too few for last_dim_size {last_dim_size}")
        return n, last_dim_size or (-1 if n < 0 else 2 * (n - 1))

    return _transform(x, axes, lengths)


@rule("FftC2RGradInferSpmd")
def fft_c2r_grad(out_grad: TensorSpec, /, *, axes: Sequence[int]) -> Notation:
    return _transform(out_grad, axes, lambda n: (_half(n), n))


@rule("FrameInferSpmd", "FrameGradInferSpmd")
def frame(
    x: TensorSpec, /, *, frame_length: int, hop_length: int, axis: int
) -> Notation:
    signal, frames = _framing(x, 1, hop_length, axis)
    length = x.shape[axis]
    if frame_length < 1 or -1 < length < frame_length:
        raise SpmdError(f"frames of length {frame_length} do not fit into {length}")
    count = -1 if length < 0 else 1 + (length - frame_length) // hop_length
    sizes = {"l": frame_length, "f": count}
    return notation([signal], [frames], sizes=sizes, linear="x", kinds=KINDS)


@rule("OverlapAddInferSpmd", "OverlapAddGradInferSpmd")
def overlap_add(x: TensorSpec, /, *, hop_length: int, axis: int) -> Notation:
    signal, frames = _framing(x, 2, hop_length, axis)
    count, length = x.shape[:2] if axis == 0 else x.shape[:-3:-1]
    total = -1 if -1 in (count, length) else (count - 1) * hop_length + length
    return notation([frames], [signal], sizes={"t": total}, linear="x")


def _transform(
    x: TensorSpec, axes: Sequence[int], lengths: Callable[[int], tuple[int, int]]
) -> Notation:
    """``lengths`` gives the last axis's size before and after, from its size in ``x``."""
    if not axes or not x.ndim:
        raise SpmdError("a transform needs at least one axis")
    *others, last = normalize_axes(axes, x.ndim)
    before, after = lengths(x.shape[last])
    return notation(
        {"x": along(x.ndim, last, "N")},
        {"out": along(x.ndim, last, "K")},
        sizes={"N": before, "K": after},
        whole=[letters(x.ndim)[axis] for axis in others],
        linear="x",
    )


def _half(length: int) -> int:
    """The bins of a real signal's spectrum that the others mirror."""
    return -1 if length < 0 else length // 2 + 1


def _framing(x: TensorSpec, rank: int, hop_length: int, axis: int) -> tuple[str, str]:
    """The terms of a signal ``t``, and of its ``f`` frames of length ``l``."""
    check_rank("x", x, lowest=rank)
    check_ints("hop_length", hop_length, lowest=1)
    check_choice("axis", axis, (0, -1))
    return ("t...", "fl...") if axis == 0 else ("...t", "...lf")
