import numpy as np
import pytest

from spmd import Mesh, SpmdError, TensorSpec, get_rule
from tests.specs import placements, short, spec

LOGITS, LABEL = spec((4, 6), "S0,S1"), spec((4, 1), "R,R")
PARALLEL = [
    ("c_softmax_with_cross_entropy", 1),
    ("c_softmax_with_multi_label_cross_entropy", 2),
]


@pytest.mark.parametrize("axis", [1, -1])
@pytest.mark.parametrize(("label", "soft"), [(LABEL, False), (LOGITS, True)])
def test_cross_entropy_gathers_the_classes(label, soft, axis):
    result = get_rule("cross_entropy_with_softmax")(LOGITS, label, soft, axis=axis)
    assert placements(result) == (["S0,R", "S0,R"], ["S0,R", "S0,R"])
    assert result.outputs[1].shape == (4, 1)


@pytest.mark.parametrize(("op", "count"), PARALLEL)
def test_a_parallel_loss_keeps_the_vocabulary_cut(op, count):
    labels = [LABEL] * count
    forward = get_rule(op)(LOGITS, *labels)
    backward = get_rule(f"{op}_grad")(LOGITS, *labels, LABEL)
    assert short(forward.outputs) == ["S0,S1", "S0,R"]
    assert short(backward.outputs) == ["S0,S1"]
    for result in (forward, backward):
        assert result.local_attrs((0, 1)) == {"rank": 1, "nranks": 2}
        assert result.local_attrs((1, 0)) == {"rank": 0, "nranks": 2}


@pytest.mark.parametrize(("op", "count"), PARALLEL)
@pytest.mark.parametrize("classes", [7, -1])
def test_a_vocabulary_without_equal_pieces_is_gathered(op, count, classes):
    result = get_rule(op)(spec((4, classes), "S1"), *[spec((4, 1))] * count)
    assert short(result.outputs) == ["R", "R"]
    assert result.local_attrs((1,)) == {"rank": 0, "nranks": 1}


@pytest.mark.parametrize("axes", [(0, 1), (1, 0)])
def test_a_rank_locates_its_piece_of_the_vocabulary(axes):
    mesh, classes = Mesh((2, 3)), np.arange(12)
    logits, label = TensorSpec((12,), mesh, [axes]), TensorSpec((1,), mesh)
    result = get_rule("c_softmax_with_cross_entropy")(logits, label)
    pieces = classes.reshape(*(mesh.shape[axis] for axis in axes), 2)
    for device in mesh.coordinates():
        first = pieces[tuple(device[axis] for axis in axes)][0]
        assert result.local_attrs(device) == {"rank": first // 2, "nranks": 6}


@pytest.mark.parametrize(("prior", "kept"), [(None, "R"), (spec((6,)), "S1")])
def test_uniform_smoothing_counts_the_classes(prior, kept):
    result = get_rule("label_smooth")(spec((4, 6), "S1"), prior, 0.1)
    assert short(result.outputs) == [kept]


@pytest.mark.parametrize(
    ("reduction", "shape", "cut", "out"),
    [
        ("none", (3, 4), "S0", "S0"),
        ("sum", (3, 4), "S0", "P"),
        ("sum", (1, 4), "S0", "R"),
        ("mean", (3, 4), "S1", "P(avg)"),
        ("mean", (3, 4), "S0", "R"),
        ("mean", (-1, 4), "S0", "R"),
        ("batchmean", (4, 3), "S0", "P(avg)"),
        ("batchmean", (4, 3), "S1", "P"),
        ("batchmean", (3, 4), "S0", "R"),
    ],
)
def test_a_mean_needs_equal_pieces(reduction, shape, cut, out):
    x = spec(shape, cut)
    assert short(get_rule("kldiv_loss")(x, x, reduction).outputs) == [out]


@pytest.mark.parametrize(("size", "out"), [(4, "P(avg)"), (3, "R")])
def test_so_does_that_of_an_identity_loss(size, out):
    assert short(get_rule("identity_loss")(spec((size,), "S0")).outputs) == [out]


@pytest.mark.parametrize(
    ("reduction", "outputs"),
    [("none", ["S0,R", "R,R"]), ("sum", ["P,R", "P,R"]), ("mean", ["R,R", "R,R"])],
)
def test_a_weighted_mean_is_no_average_of_means(reduction, outputs):
    result = get_rule("nll_loss")(LOGITS, spec((4,), "S0,R"), None, -100, reduction)
    assert short(result.outputs) == outputs


def test_its_gradient_splits_the_batch_all_the_same():
    x, label, scalar = spec((4, 6), "S0"), spec((4,), "S0"), spec(())
    result = get_rule("nll_loss_grad")(x, label, None, scalar, scalar, -100, "mean")
    assert short(result.outputs) == ["S0"]


@pytest.mark.parametrize(("normalize", "kept"), [(False, "S0,S1"), (True, "R,R")])
def test_normalizing_needs_every_label(normalize, kept):
    op, tensors = "sigmoid_cross_entropy_with_logits", (LOGITS, LOGITS, None)
    assert short(get_rule(op)(*tensors, normalize).outputs) == [kept]
    backward = get_rule(f"{op}_grad")(*tensors, LOGITS, normalize, -100)
    assert short(backward.outputs) == [kept]


@pytest.mark.parametrize(
    ("op", "args", "cause"),
    [
        ("cross_entropy_with_softmax", (LOGITS, LOGITS), "must be 1"),
        ("cross_entropy_with_softmax", (spec(()), spec(())), "scalar"),
        ("c_softmax_with_cross_entropy", (spec(()), spec(())), "has rank 0"),
        ("label_smooth", (spec((4, 6)), spec((4,))), "has size 4"),
        ("nll_loss", (spec((4, 6, 2)), spec((4, 2)), None), "rank 2 or 4"),
        ("nll_loss", (spec((4, 6)), spec((4,)), None, 0, "max"), "reduction must"),
        ("kldiv_loss", (LOGITS, LOGITS, "max"), "reduction must"),
        ("identity_loss", (LOGITS, -1), "reduction must"),
        ("hinge_loss", (LOGITS, LOGITS), "must be 1"),
        ("huber_loss", (LOGITS, LABEL, 1.0), "has size 1"),
    ],
)
def test_invalid_calls(op, args, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule(op)(*args)
