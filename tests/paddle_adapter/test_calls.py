"""Paddle's policy, its loose input, and the errors."""

import random

import pytest

from spmd import SpmdError, get_rule
from spmd.op import op_of
from spmd.paddle import (
    DistTensorSpec,
    TensorDistAttr,
    contains_spmd_rule,
    get_phi_spmd_rule,
)
from spmd.paddle.call import PaddleCall, parameters
from spmd.paddle.table import TABLE

from .support import backward, forward, tensor

ABSENT = DistTensorSpec()


def mapped(shape, mapping, mesh=(2,)):
    """A spec whose mapping may be anything."""
    made = tensor(shape, ",".join("R" * len(mesh)), mesh)
    made.set_dims_mapping(mapping)
    return made


def test_the_first_tensor_wins_a_mesh_dimension_whatever_it_costs():
    answer = forward("add", tensor([2, 1], "S0"), tensor([2, 1000], "S1"))
    assert answer == [["S0", "S0"], ["S0"]]


def test_two_mesh_dimensions_for_one_factor_are_refused_or_united():
    x, y = tensor([4, 4, 4], "S0,R"), tensor([4, 4, 4], "R,S0")
    with pytest.raises(NotImplementedError, match="add.infer_forward: x shards .* y"):
        forward("add", x, y)
    assert forward("bmm", x, y) == [["S0,S0", "S0,S0"], ["S0,S0"]]


def test_a_summed_factor_yields_to_the_outputs():
    x, y = tensor([4, 8], "S1"), tensor([8, 2], "S1")
    assert forward("matmul", x, y, False, False) == [["R", "S1"], ["S1"]]


def test_only_some_names_keep_a_pending_sum():
    x = tensor([4], "P")
    assert forward("add", x, x) == [["R", "R"], ["R"]]
    assert forward("add_n", [x, x]) == [[["P", "P"]], ["P"]]
    assert forward("multiply", x, x) == [["P", "R"], ["P"]]


def test_the_kind_of_a_pending_reduction_goes_on_to_the_next_rule():
    _, (out,) = get_phi_spmd_rule("max").infer_forward(tensor([4, 2], "S0"), [0], False)
    largest = DistTensorSpec([2], out)
    assert forward("add_n", [largest, largest]) == [[["R", "R"]], ["R"]]
    assert forward("transpose", largest, [0]) == [["P(max)"], ["P(max)"]]


def test_reduce_base_reduces_as_its_type_says():
    outputs = [
        forward("reduce_base", tensor([4], "S0"), [0], False, n)[1] for n in range(7)
    ]
    kinds = ("max", "min", "prod", "avg", "any", "all")
    assert outputs == [["P"], *([f"P({kind})"] for kind in kinds)]


def test_backward_is_reverse_or_gradient():
    x, y, out = tensor([2, 4, 6], "S1"), tensor([2, 6, 8]), tensor([2, 4, 8], "S2")
    assert backward("matmul", x, y, out, False, False) == [["R", "S2"], ["S2"]]
    assert backward("bmm", x, y, out) == [["S1", "R", "S1"], ["S1", "P"]]


def test_the_generic_names_take_any_tensors():
    inputs, outputs = [tensor([4, 2], "S0"), tensor([])], [tensor([4, 6], "S1")]
    assert forward("default_data_parallel", inputs, outputs) == [["S0", "R"], ["S0"]]
    assert backward("default_data_parallel", inputs, outputs) == [["R", "R"], ["R"]]
    assert forward("replicated", inputs, outputs) == [["R", "R"], ["R"]]


def test_conv2d_assumes_one_group_only_where_the_shapes_allow_it():
    x = tensor([2, 4, 8, 8])
    assert forward("conv2d", x, tensor([6, 4, 3, 3], "S0")) == [["R", "S0"], ["S1"]]
    assert forward("conv2d", x, tensor([6, 2, 3, 3], "S0")) == [["R", "R"], ["R"]]
    assert forward("conv2d", tensor([2, 4, 8, 8], "S3"), tensor([6, 4, 1, 1]))[1] == [
        "R"
    ]


def test_conv2d_takes_an_image_that_needs_padding():
    x = tensor([2, 4, 1, 1], "S0")
    assert forward("conv2d", x, tensor([6, 4, 3, 3])) == [["S0", "R"], ["S0"]]


@pytest.mark.parametrize(("channels", "kept"), [(4, "S1"), (6, "R")])
def test_batch_norm_assumes_channels_first_only_where_the_shapes_allow_it(
    channels, kept
):
    inputs, _ = forward(
        "batch_norm", tensor([2, 4, 8, 6], "S1"), *[tensor([channels])] * 4
    )
    assert inputs[0] == kept


@pytest.mark.parametrize(("size", "kept"), [(2, "R"), (3, "R"), (4, "S0")])
def test_squeeze_keeps_no_cut_that_leaves_a_piece_of_length_one(size, kept):
    x = tensor([size, 3], "S0")
    assert (
        forward("squeeze", x, [0]) == backward("squeeze", x, x, [0]) == [[kept], [kept]]
    )


def test_an_absent_optional_comes_back_empty():
    rule = get_phi_spmd_rule("layer_norm")
    inputs, outputs = rule.infer_forward(tensor([4, 6], "S0"), ABSENT, ABSENT, 1e-5, 1)
    assert inputs[1:] == [TensorDistAttr(), TensorDistAttr()]
    assert [attr.dims_mapping for attr in outputs] == [[0, -1], [0], [0]]


@pytest.mark.parametrize("shape", [[], [0]])
def test_a_placeholder_is_absent_and_keeps_its_rank(shape):
    rule, blank = get_phi_spmd_rule("layer_norm"), mapped(shape, [0])
    inputs, _ = rule.infer_forward(tensor([4, 6], "S0"), blank, blank, 1e-5, 1)
    assert [attr.dims_mapping for attr in inputs] == [[0, -1], *[[-1] * len(shape)] * 2]


@pytest.mark.parametrize("mapping", [[0], [0, -1, -1], [0, 0]])
def test_a_mapping_is_fitted_to_the_rank(mapping):
    assert forward("relu", mapped([4, 6], mapping)) == [["S0"], ["S0"]]


def test_reverse_does_not_read_the_inputs_mappings():
    assert backward("relu", mapped([4, 6], [7]), tensor([4, 6], "S1")) == [
        ["S1"],
        ["S1"],
    ]


def test_sizes_need_not_agree():
    x, boxes, out_grad = (
        tensor([2, 4, 8, 8], "S1"),
        tensor([6, 6]),
        tensor([6, 2, 3, 3]),
    )
    answer = backward("roi_align", x, boxes, ABSENT, out_grad, 3, 3, 0.5, -1, True)
    assert answer == [["S1", "R", None, "S1"], ["S1"]]


def test_lists_of_one_and_surplus_attributes_are_taken():
    x = tensor([4], "S0")
    assert forward("relu", [x], True) == [["S0"], ["S0"]]
    assert forward("add_n", x) == [[["S0"]], ["S0"]]


def test_a_call_changes_nothing_and_shares_nothing():
    x = tensor([4], "P")
    before = repr(x)
    (attr,), (out,) = get_phi_spmd_rule("transpose").infer_forward(x, [0])
    attr._clean_partial_status()
    assert repr(x) == before
    assert out._is_partial()


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("sum", [tensor([4])], r"takes 3 arguments \(x, axis, keepdim\), not 1"),
        ("sum", [tensor([4]), "0", False], "axis must be a sequence"),
        ("softmax", [tensor([4]), 3], "axis 3 is out of range"),
        ("relu", [[4, 6]], "x must be a DistTensorSpec"),
        ("relu", [DistTensorSpec([4])], "no tensor has a process_mesh"),
        ("relu", [mapped([4], [3])], "x: mesh dimension 3 is out of range"),
        ("add", [tensor([4]), ABSENT], "y is an empty spec"),
        ("add", [tensor([4]), tensor([4], "R,R")], "y is on ProcessMesh"),
        ("bmm", [tensor([4]), tensor([4])], "x has rank 1"),
        ("reduce_base", [tensor([4]), [0], False, 7], r"reduce_type: one of 0 \(sum\)"),
        ("embedding", [tensor([4]), tensor([4, 2], "S0"), -1, True], "vocabulary"),
    ],
)
def test_a_bad_call_names_the_rule_and_the_cause(name, args, message):
    with pytest.raises(SpmdError, match=f"^{name}.infer_forward: .*{message}"):
        forward(name, *args)


def test_what_paddle_refuses_with_a_runtime_error_is_one():
    assert not contains_spmd_rule("mamtul")
    with pytest.raises(RuntimeError, match="did you mean 'matmul'"):
        get_phi_spmd_rule("mamtul")
    with pytest.raises(RuntimeError, match="add_n has no infer_backward"):
        backward("add_n", [tensor([4])])
    with pytest.raises(RuntimeError, match="dimension 0 of y has size 8"):
        forward("matmul", tensor([4, 6]), tensor([8, 2]), False, False)


def nonsense(rng, arg):
    """A value that usually has the argument's type, but need not suit the others."""
    if arg is None or rng.random() < 0.03:
        return rng.choice([None, "x", 1.5, 1, [], ABSENT])
    if arg.is_list:
        return [
            nonsense(rng, arg._replace(is_list=False)) for _ in range(rng.randrange(3))
        ]
    if arg.type == "Tensor":
        shape = rng.choices([-1, 0, 1, 2, 4, 4, 4], k=rng.randrange(6))
        return mapped(shape, rng.choices([-1, -1, 0, 1], k=len(shape)), (2, 3))
    choices = {"bool": [False, True], "str": ["NCHW", "EXPLICIT", "add", "ij->i"]}
    return rng.choice(choices.get(arg.type, [-2, -1, 0, 1, 2]))


def test_nonsense_gets_an_answer_or_a_clear_error():
    rng, answered = random.Random(0), 0
    directions = {id(d): d for row in TABLE.values() for d in row if d}
    for direction in directions.values():
        signature = op_of(get_rule(direction.op)).signature
        declared = {arg.name: arg for arg in (*signature.args, *signature.outputs)}
        for _ in range(25):
            args = [nonsense(rng, declared.get(n)) for n in parameters(direction)]
            try:
                answered += len(PaddleCall(direction, args).answer()) == 2
            except (SpmdError, NotImplementedError) as error:
                assert "the body of" not in str(error), (direction.op, args)
    assert answered > 2000


@pytest.mark.parametrize(("given", "answered"), [([], []), ([-1], [-1]), ([0], [-1])])
def test_a_scalar_index_keeps_the_length_of_its_mapping(given, answered):
    x, index = tensor([4, 6, 8], "S2"), mapped([], given)
    inputs, (out,) = get_phi_spmd_rule("gather").infer_forward(x, index, 1)
    assert [attr.dims_mapping for attr in inputs] == [[-1, -1, 0], answered]
    assert out.dims_mapping == [-1, 0]


@pytest.mark.parametrize(
    ("x", "out", "shape", "wanted", "required"),
    [
        ([-1, -1, 3072], [-1, -1, 16, 192], [0, 0, -1, 192], "S0,S2", "S0,S2"),
        ([-1, -1, 3072], [0, 0, -1, 192], [0, 0, -1, 192], "S0,S2", "S0,S2"),
        ([-1, -1, 3072], [-1, -1, 16, 192], [-1, -1, 16, 192], "S0,S1", "S0,S1"),
        ([-1, -1, 16, 192], [-1, -1, 3072], [0, 0, 3072], "S1,S2", "S1,S2"),
        ([-1, 8, 16], [-1, -1, 4, 4], [0, 0, 4, 4], "S0,S2", "S0,S2"),
        ([4, 8, 16], [-1, -1], [4, 128], "S0,S1", "S0,S1"),
        # Half of 576 is a head and a half, which no device can reshape.
        ([-1, -1, 576], [0, 0, -1, 192], [0, 0, -1, 192], "S0,S2", "S0,R"),
    ],
)
def test_reshape_in_reverse_with_unknown_sizes(x, out, shape, wanted, required):
    answer = backward("reshape", tensor(x, "R,R"), tensor(out, wanted), shape)
    assert answer == [[required], [required]]


def test_a_gradient_that_its_kernel_leaves_unsummed_has_its_inputs_rank():
    x, weights, y_grad = tensor([12, 4], "S1"), tensor([6, 2]), tensor([6, 4], "S1")
    _, outputs = get_phi_spmd_rule("moe_combine").infer_backward(
        x, weights, weights, y_grad
    )
    assert (outputs[1].dims_mapping, outputs[1].partial_status) == (
        [-1, -1],
        {0: "sum"},
    )
