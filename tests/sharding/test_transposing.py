import pytest

from spmd import Mesh, TensorSpec, get_rule
from spmd.core.text import format_placement, parse_tensor
from spmd.engine import transpose

from .cases import DENSE, LIKE, MEAN, SCALED

MESH = Mesh((2, 3))


def gradients(rule, *tensors, unread=(), **attributes):
    found = transpose(
        rule(*(parse_tensor(t, MESH) for t in tensors), **attributes), unread
    )
    return found and [
        [(format_placement(spec), scale) for spec, scale in side] for side in found
    ]


def test_a_replica_that_each_device_used_gets_a_partial_gradient():
    assert gradients(DENSE, "[6,6] S0,R", "[6,6] R,S1", "[6] R,S0") == [
        [("S0,P(sum)", 1), ("P(sum),S1", 1), ("P(sum),S0", 1)],
        [("S0,S1", 1)],
    ]


def test_an_addend_gets_the_whole_gradient_and_an_idle_mesh_dimension_nothing():
    assert gradients(DENSE, "[6,6] S1,R", "[6,6] S0,R", "[6] R,R") == [
        [("S1,R", 1), ("S0,R", 1), ("R,R", 1)],
        [("R,R", 1)],
    ]


def test_an_average_shares_its_gradient_out():
    assert gradients(MEAN, "[6,6] S0,S0", "[6] R,R") == [
        [("S0,S0", 1), ("P(sum),P(sum)", 1)],
        [("R,R", pytest.approx(1 / 6))],
    ]


def test_a_pending_average_that_passes_through_is_scaled_back():
    assert gradients(DENSE, "[6,6] R,P(avg)", "[6,6] R,R", "[6] R,P(avg)") == [
        [("R,R", 3), ("R,P(sum)", 1), ("R,R", 3)],
        [("R,R", pytest.approx(1 / 3))],
    ]


def test_an_output_that_every_device_has_counts_its_gradient_once():
    _, outputs = gradients(SCALED, "[6,6] S0,R", "[6] R,R")
    assert outputs == [("S0,R", 1), ("P(sum),R", 1)]


@pytest.mark.parametrize("tensor", ["[6,6] S0,R", "[6,6] R,P(max)"])
def test_a_partial_maximum_is_refused(tensor):
    assert gradients(get_rule("max"), tensor, axis=[0]) is None


def test_what_is_pending_on_an_unread_input_does_not_matter():
    tensors = "[6] S0,R", "[6] S0,P(max)"
    assert gradients(LIKE, *tensors) is None
    assert gradients(LIKE, *tensors, unread=(False, True)) == [
        [("S0,R", 1), ("S0,R", 1)],
        [("S0,R", 1)],
    ]


def test_it_agrees_with_the_gradient_rule():
    x, y = TensorSpec((6, 6), MESH, (0, 1)), TensorSpec((6, 6), MESH, (1, -1))
    inputs, (output,) = transpose(get_rule("matmul")(x, y))
    answer = get_rule("matmul_grad")(x, y, output.spec)
    assert answer.inputs == (x, y, output.spec)
    assert answer.outputs == tuple(gradient.spec for gradient in inputs)
