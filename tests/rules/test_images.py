"""Convolutions, pooling, resizing and sampling."""

import pytest

from spmd import SpmdError, get_rule

from ..specs import placements, short, spec

CONVOLUTIONS = {
    "conv2d": 2,
    "conv3d": 3,
    "depthwise_conv2d": 2,
    "conv2d_transpose": 2,
    "conv3d_transpose": 3,
    "depthwise_conv2d_transpose": 2,
}
POOL = {
    "kernel_size": [3, 3],
    "strides": [1, 1],
    "paddings": [0, 0],
    "ceil_mode": False,
    "exclusive": True,
    "data_format": "NCHW",
    "pooling_type": "avg",
    "global_pooling": False,
    "adaptive": False,
    "padding_algorithm": "EXPLICIT",
}
RESIZE = {"out_size": None, "size_tensor": None, "scale_tensor": None}
NEAREST = RESIZE | {"interp_method": "nearest", "align_corners": False}
PATCHES = {"strides": [1, 1], "paddings": [0] * 4, "dilations": [1, 1]}
# The arguments besides x, of ops whose windows overlap.
OVERLAPPING = {
    "conv2d": {"filter": spec((2, 4, 3, 3))},
    "conv2d_transpose": {"filter": spec((4, 2, 3, 3))},
    "pool2d": POOL,
    "lp_pool2d": {"kernel_size": [3, 3], "norm_type": 2.0},
    "max_pool2d_with_index": {"kernel_size": [3, 3]},
    "unfold": PATCHES | {"kernel_sizes": [3, 3]},
    "bilinear_interp": RESIZE | {"scale": [2.0, 2.0]},
    "nearest_interp": NEAREST | {"scale": [1.5, 1.5]},
}


def operands(op, x="R", filter="R", groups=1):
    rank = CONVOLUTIONS[op]
    return spec((2, 4, *[8] * rank), x), spec((4, 4 // groups, *[3] * rank), filter)


@pytest.mark.parametrize("op", CONVOLUTIONS)
def test_a_split_batch_leaves_the_filter_gradient_pending(op):
    x, filter = operands(op, "S0")
    ones, zeros = [1] * CONVOLUTIONS[op], [0] * CONVOLUTIONS[op]
    attributes = {"strides": ones, "paddings": zeros, "dilations": ones, "groups": 1}
    attributes |= {"padding_algorithm": "EXPLICIT", "data_format": "NCHW"}
    if "transpose" in op:
        attributes |= {"output_padding": [], "output_size": []}
    (out,) = get_rule(op)(x, filter, **attributes).outputs
    result = get_rule(f"{op}_grad")(x, filter, out, **attributes)
    assert short(result.outputs) == ["S0", "P"]


@pytest.mark.parametrize("op", CONVOLUTIONS)
def test_groups_are_split_whole(op):
    result = get_rule(op)(*operands(op, filter="S0", groups=2), groups=2)
    assert placements(result) == (["S1", "S0"], ["S1"])
    assert result.local_attrs((1,)) == {"groups": 1}


def test_groups_that_do_not_divide_are_not_split():
    result = get_rule("conv2d")(spec((1, 6, 8, 8)), spec((6, 2, 3, 3), "S0"), groups=3)
    assert placements(result) == (["R", "R"], ["R"])


@pytest.mark.parametrize("op", CONVOLUTIONS)
def test_a_filter_does_not_cross_a_cut(op):
    result = get_rule(op)(*operands(op, "S3"))
    assert not any(result.inputs[0].dims[2:])


@pytest.mark.parametrize("op", OVERLAPPING)
def test_a_window_does_not_cross_a_cut(op):
    result = get_rule(op)(spec((2, 4, 8, 8), "S3"), **OVERLAPPING[op])
    assert not any(result.inputs[0].dims[2:])


@pytest.mark.parametrize("op", OVERLAPPING)
def test_unknown_sizes(op):
    out = get_rule(op)(spec((-1, 4, -1, 8), "S0"), **OVERLAPPING[op]).outputs[0]
    assert (out.shape[0], out.shape[2], short(out)) == (-1, -1, "S0")


@pytest.mark.parametrize("width, kept", [(8, True), (6, False), (9, False)])
def test_a_cut_may_pass_between_tiles(width, kept):
    x, tiles = spec((1, 1, 4, width), "S3"), {"strides": [2, 2]}
    conv = get_rule("conv2d")(x, spec((1, 1, 2, 2)), **tiles)
    pool = get_rule("pool2d")(x, **POOL | tiles | {"kernel_size": [2, 2]})
    assert [short(r.outputs[0]) == "S3" for r in (conv, pool)] == [kept, kept]


def test_an_index_into_the_image_keeps_even_tiles_whole():
    result = get_rule("max_pool2d_with_index")(spec((1, 1, 8, 8), "S3"), [2, 2], [2, 2])
    assert not any(result.inputs[0].dims[2:])


@pytest.mark.parametrize(
    "kind, height, pending",
    [("avg", 4, {0: "avg"}), ("avg", 3, {}), ("max", 3, {0: "max"})],
)
def test_global_pooling_is_a_reduction(kind, height, pending):
    attributes = POOL | {"pooling_type": kind, "global_pooling": True}
    result = get_rule("pool2d")(spec((1, 1, height, 5), "S2"), **attributes)
    assert result.outputs[0].partial == pending


@pytest.mark.parametrize(
    "kind, given, kept",
    [("avg", "P", True), ("max", "P", False), ("max", "P(max)", True)],
)
def test_what_stays_pending_through_pooling(kind, given, kept):
    x = spec((1, 1, 4, 4), given)
    (out,) = get_rule("pool2d")(x, **POOL | {"pooling_type": kind}).outputs
    assert (out.partial == x.partial) == kept


@pytest.mark.parametrize("op", ["roi_align", "roi_pool"])
@pytest.mark.parametrize("dim", range(4))
def test_boxes_leave_only_channels_split(op, dim):
    result = get_rule(op)(spec((2, 4, 8, 8), f"S{dim}"), spec((6, 4)), spec((2,)))
    assert short(result.inputs[0]) in (["S1"] if dim == 1 else ["R", "S1"])


@pytest.mark.parametrize("frames, kept", [(12, True), (9, False)])
def test_a_clip_stays_together(frames, kept):
    result = get_rule("temporal_shift")(spec((frames, 4, 1, 1), "S0"), 3)
    assert (short(result.outputs[0]) == "S0") == kept


@pytest.mark.parametrize(
    "op, changed, cause",
    [
        ("conv2d", {"filter": spec((2, 4, 3))}, "filter has rank 3"),
        ("conv2d", {"filter": spec((2, 3, 3, 3))}, "size 3"),
        ("conv2d", {"filter": spec((2, 4, 11, 3))}, "does not fit"),
        ("conv2d", {"groups": 0}, "groups"),
        ("conv2d", {"groups": 3}, "must be"),
        ("conv2d", {"strides": [1, 0]}, "strides"),
        ("conv2d", {"paddings": [1, 1, 1]}, "paddings"),
        ("conv2d", {"padding_algorithm": "FULL"}, "FULL"),
        ("conv2d", {"data_format": "CHWN"}, "CHWN"),
        ("conv2d_transpose", {"output_size": [9]}, "output_size"),
        ("conv2d_transpose", {"output_size": [10, 11]}, "from 10 to 10, not 11"),
        ("conv2d_transpose", {"output_padding": [0, -1]}, "output_padding"),
        ("pool2d", {"data_format": "NDHWC"}, "one of NCHW, NHWC"),
        ("lp_pool2d", {"data_format": "nhwc"}, "one of NCHW, NHWC"),
        ("pool2d", {"kernel_size": [3]}, "kernel_size"),
        ("pool2d", {"pooling_type": "sum"}, "pooling_type"),
        ("unfold", {"paddings": [0, 0]}, "paddings"),
        ("bilinear_interp", {"scale": [2.0]}, "scale"),
        ("bilinear_interp", {"scale": []}, "size"),
    ],
)
def test_invalid_calls(op, changed, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule(op)(spec((2, 4, 8, 8)), **OVERLAPPING[op] | changed)


@pytest.mark.parametrize("op", OVERLAPPING)
def test_an_image_needs_pixels(op):
    with pytest.raises(SpmdError, match="rank 2"):
        get_rule(op)(spec((2, 4)), **OVERLAPPING[op])


@pytest.mark.parametrize(
    "op, args",
    [
        ("unpool", [spec((2, 4, 8, 8)), [2, 2], [2, 2], [0, 0], [-1, 16], "NCHW"]),
        ("roi_align", [spec((6, 4)), None, -1, 2]),
        ("roi_pool", [spec((6, 4)), None, 2, 0]),
    ],
)
def test_a_stated_size_must_be_positive(op, args):
    with pytest.raises(SpmdError, match="from 1 up"):
        get_rule(op)(spec((2, 4, 8, 8)), *args)


@pytest.mark.parametrize(
    "op, name, meant",
    [
        *[
            (op, name, "NHWC")
            for op in ("temporal_shift", "nearest_interp", "group_norm")
            for name in ("AnyLayout", "NCDHW", "ncdhw")
        ],
        *[("conv2d", name, "NCHW") for name in ("nhwc", "NLC", "AnyLayout")],
        *[("conv2d_transpose", name, "NCHW") for name in ("NDHWC", "ndhwc")],
        ("conv2d_transpose", "nhwc", "NHWC"),
    ],
)
def test_layout_names_are_read_as_the_kernels_read_them(op, name, meant):
    x = spec((4, 4, 4, 4), "S1")
    others, attributes = {
        "temporal_shift": ([], {"seg_num": 2}),
        "nearest_interp": ([None] * 3, {"out_h": 3, "out_w": 5}),
        "group_norm": ([None] * 2, {"groups": 2}),
    }.get(op, ([spec((4, 4, 3, 3))], {}))

    def answer(layout):
        return get_rule(op)(x, *others, data_format=layout, **attributes)

    assert answer(name) == answer(meant)
    assert answer("NCHW") != answer("NHWC")
