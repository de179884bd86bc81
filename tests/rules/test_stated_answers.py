"""Answers that users of these ops rely on, spelt out."""

import pytest

from spmd import Mesh, TensorSpec, get_rule, reverse
from tests.specs import placements, spec

MESH = Mesh((2, 2))
IMAGES = TensorSpec((2, 4, 16, 16), MESH, (0, 1, -1, -1))
BOXES = TensorSpec((6, 4), MESH, (-1, 1))
COUNTS = TensorSpec((2,), MESH, (0,))
ATTRIBUTES = (3, 3, 0.5, -1, True)


@pytest.mark.parametrize(("counts", "required"), [(COUNTS, "R,R"), (None, None)])
def test_roi_align_keeps_the_channels_alone(counts, required):
    result = get_rule("roi_align")(IMAGES, BOXES, counts, *ATTRIBUTES)
    assert placements(result) == (["R,S1", "R,R", required], ["R,S1"])
    assert result.outputs[0].shape == (6, 4, 3, 3)

    out_grad = TensorSpec((6, 4, 3, 3), MESH, (0, -1, -1, -1))
    result = get_rule("roi_align_grad")(IMAGES, BOXES, counts, out_grad, *ATTRIBUTES)
    assert placements(result) == (["R,S1", "R,R", required, "R,S1"], ["R,S1"])
    assert result.outputs[0].shape == IMAGES.shape


@pytest.mark.parametrize(
    ("x", "size"), [("S0,S1", "P,P"), ("R,S0", "R,P"), ("P,S1", "R,P")]
)
def test_numel_is_a_pending_sum_where_x_is_sharded(x, size):
    result = get_rule("numel")(spec((4, 6), x))
    assert (placements(result), result.outputs[0].shape) == (([x], [size]), ())


def test_where_broadcasts_in_all_three_directions():
    tensors = spec((4, 1), "S0,R"), spec((6,), "R,S0"), spec((4, 6), "R,R")
    required = ["S0,R", "R,S0", "S0,S1"]
    out = spec((4, 6), "S0,S1")
    assert placements(get_rule("where")(*tensors)) == (required, ["S0,S1"])
    assert placements(get_rule("where_grad")(*tensors, out))[1] == ["P,S0", "S0,S1"]
    plain = [tensor.with_placement() for tensor in tensors]
    assert placements(reverse(get_rule("where"), out, *plain))[0] == required


@pytest.mark.parametrize("op", ["round", "trunc", "ceil", "floor", "poisson"])
def test_a_gradient_may_take_out_grad_alone(op):
    assert placements(get_rule(f"{op}_grad")(spec((4, 6), "S1"))) == (["S1"], ["S1"])
