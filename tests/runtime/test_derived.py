"""Gradients of gradients, and state that is private to each device."""

import pytest

from spmd import Mesh, SpmdError, TensorSpec, notation, reverse
from spmd.core.text import format_placement, parse_tensor
from spmd.op import op_of
from tests.adhoc import described, make_rule

MESH = Mesh((2,))
FORWARD = "f(Tensor x, Tensor w, Tensor b) -> Tensor out"
FIRST = "g(Tensor x, Tensor w, Tensor {0}) -> Tensor {1}x{2}, Tensor {1}w{2}, Tensor {1}b{2}"
SECOND = (
    "h(Tensor x, Tensor w, Tensor grad_out, Tensor grad_x_grad, Tensor grad_w_grad,"
    " Tensor grad_b_grad) -> Tensor x_grad, Tensor w_grad, Tensor grad_out_grad"
)
SHAPES = [(4, 6), (6, 8), (4, 8), (4, 6), (6, 8), (8,)]


def dense(x, weight, /):
    assert (x.shape, weight.shape) == ((4, 6), (6, 8))
    return notation("mk,kn,n->mn", reduce={"k": "sum"}, linear="x*weight+2")


def second_of(first_body, body):
    first = make_rule(FIRST.format("out_grad", "", "_grad"), first_body, FORWARD)
    second = make_rule(SECOND, body, FIRST.format("grad_out", "grad_", ""))
    op_of(second).parent = op_of(first)
    return second


def placements(tensors):
    return " ".join(map(format_placement, tensors)).replace("(sum)", "")


@pytest.mark.parametrize("body", [dense, lambda x, weight: dense(x, weight)])
@pytest.mark.parametrize(
    ("given", "outputs"),
    [
        ("S0 R S0 S0 R R", "S0 P S0"),
        ("R S1 S1 R S1 S0", "P S1 S1"),
        # The bias's gradient was the same on every device, so its own counts once.
        ("S1 S0 R S1 S0 P", "S1 S0 P"),
        ("R R R P P P", "P P P"),
        ("R R P R R R", "P P R"),
        ("P R R P R P", "R P P"),
    ],
)
def test_a_double_gradient_follows_from_the_forward_notation(body, given, outputs):
    tensors = [
        parse_tensor(f"{list(s)} {p}", MESH) for s, p in zip(SHAPES, given.split())
    ]
    answer = second_of(dense, body)(*tensors)
    assert (placements(answer.inputs), placements(answer.outputs)) == (given, outputs)


def test_a_body_of_its_own_may_still_describe_the_gradient_op():
    second = second_of(
        dense, lambda: notation("mk,kn,mn->mk,kn,n", reduce={"m": "sum"})
    )
    rows = [TensorSpec(s, MESH, [0 if n == 4 else -1 for n in s]) for s in SHAPES]
    assert placements(second(*rows).outputs) == "S0 P S0"


def test_a_shared_body_gets_the_tensor_that_it_was_written_for():
    def body(x, out_grad, /):
        return notation("a->b", sizes={"a": x.shape[0], "b": out_grad.shape[0]})

    gradient = "g(Tensor x, Tensor {}) -> Tensor {}"
    forward = "f(Tensor x) -> Tensor out"
    first = make_rule(gradient.format("out_grad", "x_grad"), body, forward)
    second = make_rule(
        "h(Tensor grad_out, Tensor grad_x_grad) -> Tensor grad_out_grad",
        body,
        gradient.format("grad_out", "grad_x"),
    )
    op_of(second).parent = op_of(first)
    out, x = TensorSpec((3,), MESH), TensorSpec((5,), MESH)
    assert second(out, x).outputs == (out,)


CELL = "cell(Tensor x) -> Tensor out, Tensor reserve"
cell = described(CELL, "bh->bh,~b", linear="x")
cell_grad = described(
    "g(Tensor x, Tensor reserve, Tensor out_grad) -> Tensor x_grad", "bh->bh,~b", CELL
)


@pytest.mark.parametrize(
    ("given", "answered"), [("S0", "S0 S0"), ("S1", "R R"), ("P", "R R")]
)
def test_a_state_follows_its_factor_and_nothing_else_is_split(given, answered):
    outputs = cell(parse_tensor(f"[4,6] {given}", MESH)).outputs
    assert placements(outputs) == answered
    assert outputs[1].shape == (-1,)


@pytest.mark.parametrize(("state", "others"), [("S0", "R"), ("R", "S0")])
def test_a_gradient_moves_everything_but_the_state(state, others):
    x = parse_tensor(f"[400,600] {others}", MESH)
    reserve = parse_tensor(f"[3] {state}", MESH)
    answer = cell_grad(x, reserve, x)
    assert placements(answer.inputs) == f"{state} {state} {state}"
    assert reverse(cell_grad, x, x, reserve, x).outputs == (x,)


def test_a_state_that_no_forward_op_gives_is_refused():
    x = TensorSpec((4, 6), MESH)
    with pytest.raises(SpmdError, match="^g: reserve is each device's own state"):
        cell_grad(x, TensorSpec((3,), MESH, None, [0]), x)
