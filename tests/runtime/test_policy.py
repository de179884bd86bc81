import pytest

from spmd import Mesh, SpmdError, TensorSpec, get_rule, placed, reverse
from spmd.engine import received
from tests.adhoc import make_rule
from tests.specs import placements, spec


@pytest.mark.parametrize(
    ("old", "new", "elements"),
    [
        ("R", "S0", 0),
        ("R", "P", 0),
        ("S0", "R", 48),
        ("S0", "S1", 12),
        ("P", "R", 96),
        ("P", "S0", 48),
    ],
)
def test_cost_is_what_a_device_receives(old, new, elements):
    assert received(spec((8, 8), old, (4,)), spec((8, 8), new, (4,))) == elements


def test_a_tie_spares_the_earlier_argument():
    rows, columns = spec((4, 4), "S0"), spec((4, 4), "S1")
    assert placements(get_rule("add")(rows, columns)) == (["S0", "S0"], ["S0"])
    assert placements(get_rule("add")(columns, rows)) == (["S1", "S1"], ["S1"])


@pytest.mark.parametrize(
    ("rows", "columns", "required"), [(1024, 8, ["S0", "R"]), (8, 1024, ["R", "S1"])]
)
def test_the_smaller_tensor_moves(rows, columns, required):
    result = get_rule("matmul")(spec((rows, 16), "S0"), spec((16, columns), "S1"))
    assert placements(result)[0] == required


def test_no_sharding_is_invented():
    assert placements(get_rule("softmax")(spec((4, 6), "S1"), -1)) == (["R"], ["R"])


def test_reductions_that_do_not_commute_are_settled_together():
    reshape = get_rule("reshape")
    assert placements(reshape(spec((4,), "P,P(max)"), [2, 2])) == (["R,R"], ["R,R"])
    assert placements(reshape(spec((4,), "P,P(avg)"), [2, 2]))[1] == ["P,P(avg)"]


def test_a_mesh_of_many_dimensions_is_settled_one_at_a_time():
    mesh = Mesh((2,) * 14)
    x = TensorSpec((2**14, 2**14), mesh, [range(13, 5, -1), range(6)])
    y = TensorSpec(x.shape, mesh, [range(6), range(6, 14)])
    result = get_rule("add")(x, y)
    assert result.inputs == (x, x) == get_rule("add")(x, x.with_placement()).inputs


@pytest.mark.parametrize(
    ("asked", "required"),
    [("S0", ["S0", "R"]), ("S1", ["R", "S1"]), ("R", ["R", "R"]), ("P", ["S1", "S0"])],
)
def test_reverse_finds_the_inputs(asked, required):
    x, y = spec((4, 6), "S1"), spec((6, 8), "S0")
    result = reverse(get_rule("matmul"), spec((4, 8), asked), x, y)
    assert placements(result) == (required, [asked])


def test_reverse_shards_the_work_to_get_a_pending_sum():
    result = reverse(get_rule("matmul"), spec((4, 8), "P"), spec((4, 6)), spec((6, 8)))
    assert placements(result) == (["S1", "S0"], ["P"])


def test_reverse_comes_as_near_as_it_can():
    result = reverse(
        get_rule("softmax"), spec((4, 6), "S0,S1"), spec((4, 6), "R,R"), axis=1
    )
    assert placements(result) == (["S0,R"], ["S0,R"])


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ([spec((4,)), None], r"ask for 1 output"),
        ([spec((5,))], r"out has shape \(4,\), not \(5,\)"),
        ([spec((4,), "R,R")], "out is on Mesh"),
        (["S"], "must be a TensorSpec"),
    ],
)
def test_reverse_checks_what_is_asked(outputs, cause):
    with pytest.raises(SpmdError, match=f"^relu: .*{cause}"):
        reverse(get_rule("relu"), outputs, spec((4,)))


def test_explicit_placements_have_no_reverse():
    rule = make_rule("f(Tensor x) -> Tensor out", lambda x: placed([x], [x]))
    with pytest.raises(SpmdError, match="no reverse"):
        reverse(rule, spec((4,)), spec((4,)))
