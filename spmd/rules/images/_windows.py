"""The geometry of windows that slide over an image, and the terms that it gives."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spmd import SpmdError, TensorSpec
from spmd.terms import check_choice, check_ints, check_rank, image


class Axis(NamedTuple):
    """One spatial dimension: the output's size, and how many pixels make one tile.

    ``tile`` is 0 unless the windows lie side by side, so that a cut can pass between them.
    Otherwise ``reach`` is their halo, if they slide: before, after, and the stride.
    """

    size: int
    tile: int = 0
    reach: tuple[int, int, int] | None = None


class Window(NamedTuple):
    """A window along one dimension of ``size`` pixels. ``padding`` counts both ends."""

    size: int
    extent: int
    stride: int
    padding: int
    before: int  # the padding at the start

    @property
    def tile(self) -> int:
        return self.stride if self.extent == self.stride and not self.padding else 0

    def slide(self, ceil_mode: bool = False) -> Axis:
        if self.size < 0 or self.extent < 0:
            return Axis(-1)
        room = self.size + self.padding - self.extent + ceil_mode * (self.stride - 1)
        # The kernels round toward zero, so a window may overhang by less than a stride.
        steps = room // self.stride if room >= 0 else -(-room // self.stride)
        if steps < -1:
            raise SpmdError(
                f"a window of {self.extent} does not fit {self.size} pixels"
            )
        after = self.extent - 1 - self.before
        # Under more padding than that, a window would hold no pixel.
        has_halo = after >= 0 and self.padding - self.before < self.extent
        reach = (self.before, after, self.stride) if has_halo else None
        return Axis(steps + 1, 0 if self.size % self.stride else self.tile, reach)


class Spatial(NamedTuple):
    """The spatial terms of the input and of the output, and the factors that they share."""

    source: str
    target: str
    sizes: dict[str, int]
    tiled: str
    halo: dict[str, tuple[int, int, int]]


def spatial_terms(axes: Iterable[Axis], enlarges: bool = False) -> Spatial:
    """A tile of the input gives a pixel of the output; the reverse if the op ``enlarges``."""
    source, target, sizes, tiled, halo = "", "", {}, "", {}
    for (size, tile, reach), label, within, slid in zip(axes, "pqr", "uvw", "PQR"):
        if not tile:
            source += slid if reach else "_"
            target, sizes[label] = target + label, size
            if reach:
                halo[f"{slid}->{label}"] = reach
            continue
        pixels = label
        if tile > 1:
            pixels, sizes[within] = f"({label}{within})", tile
        source += label if enlarges else pixels
        target += pixels if enlarges else label
        tiled += label
    return Spatial(source, target, sizes, tiled, halo)


def windows(
    sizes: Sequence[int],
    kernel: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int] | None = None,
    algorithm: str = "EXPLICIT",
) -> list[Window]:
    """``paddings`` holds a number for each dimension, or a pair."""
    count = len(sizes)
    dilations = [1] * count if dilations is None else dilations
    check_ints("strides", strides, lowest=1, count=count)
    check_ints("dilations", dilations, lowest=1, count=count)
    check_choice("padding_algorithm", algorithm, ("EXPLICIT", "SAME", "VALID"))
    if len(paddings) not in (count, 2 * count):
        raise SpmdError(f"paddings needs {count} or {2 * count} numbers: {paddings}")
    ends = paddings if len(paddings) > count else [p for p in paddings for _ in "<>"]
    check_ints("paddings", paddings, lowest=0)
    found = []
    for i, (size, length, stride) in enumerate(zip(sizes, kernel, strides)):
        extent = dilations[i] * (length - 1) + 1 if length >= 0 else -1
        padding = 0 if algorithm == "VALID" else ends[2 * i] + ends[2 * i + 1]
        if algorithm == "SAME":  # which also turns dilation off
            extent, padding = length, max(length - (size % stride or stride), 0)
        before = ends[2 * i] if algorithm == "EXPLICIT" else padding // 2
        found.append(Window(size, extent, stride, padding, before))
    return found


def image_sizes(
    x: TensorSpec, data_format: str, counts: Sequence[int] = (2, 3)
) -> tuple[int, ...]:
    """The spatial sizes, of which there must be one of ``counts``."""
    check_rank("the image", x, *[count + 2 for count in counts])
    return x.shape[1:-1] if image(data_format, "c", "p") == "npc" else x.shape[2:]


def first_only_if_nchw(data_format: str) -> str:
    """The layout as a kernel reads it that takes only NCHW for channels first."""
    return "NHWC" if data_format.upper() in ("NCDHW", "ANYLAYOUT") else data_format


def check_layout(x: TensorSpec, data_format: str) -> None:
    """Refuse all but the two layouts that the kernel knows: it misreads any other."""
    names = ("NCDHW", "NDHWC") if x.ndim == 5 else ("NCHW", "NHWC")
    check_choice("data_format", data_format, names)
