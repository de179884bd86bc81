"""Custom ops on four real processes, compared with one. The runs are in cases.py."""

import pytest


@pytest.fixture
def outputs(ranks):
    """The output's placement by the inputs', of a sweep that no rank found wrong."""

    def checked(case):
        swept = ranks(case)
        assert [rank["wrong"] for rank in swept] == [[]] * 4
        assert all(rank["outputs"] == swept[0]["outputs"] for rank in swept)
        return swept[0]["outputs"]

    return checked


def test_roi_align_and_its_gradient_on_every_placement(outputs):
    found = outputs("roi")
    assert len(found) == 6**2 * 4**2
    assert found["S1,S1 R,R"] == "S1,S1"  # 3 channels, so one device has none
    assert found["R,S1 S0,R"] == "S0,S1"
    assert found["P(sum),S2 R,R"] == "P,R"


def test_sharded_channels_need_no_collective(ranks):
    assert ranks("roi_collectives") == [{"S1,R": 0, "S1,S1": 0, "S2,R": 2}] * 4


def test_an_uneven_contraction_and_its_gradients_on_every_placement(outputs):
    found = outputs("contraction")
    assert len(found) == 4**4
    assert found["S0,S1 R,S0"] == "S0,P"
    assert found["P(sum),R R,P(sum)"] == "P,P"


def test_a_bias_counts_once(outputs):
    found = outputs("addend")
    assert found["S1,S1 S0,S0 R,R"] == "P,P"
    assert outputs("addend_gradients")["S0,S1 R,S0 R,R"] == "S0,P"


def test_a_bias_is_made_partial_however_it_lies(outputs):
    found = outputs("addend")
    for bias in ("S0,R", "P(avg),R", "R,P(prod)"):
        assert found[f"S1,S1 S0,S0 {bias}"] == "P,P"


def test_an_integer_bias_counts_once_without_a_division(outputs):
    assert outputs("integer_addend")["S1,R S0,R R,R"] == "P,R"


@pytest.mark.parametrize(
    ("kind", "cut_once", "cut_twice"),
    [
        ("avg", "P(avg),R", "P(avg),R"),  # 6 rows halve evenly only once
        ("max", "P(max),R", "P(max),R"),  # 3 rows would leave a device none
        ("prod", "P(prod),R", "P(prod),P(prod)"),
        ("any", "R,R", "R,R"),  # DTensor has no such partial
    ],
)
def test_strategies_combine_only_where_that_is_sound(
    outputs, kind, cut_once, cut_twice
):
    found = outputs(f"fold_{kind}")
    assert (found["S0,R"], found["S0,S0"]) == (cut_once, cut_twice)
    assert found["S1,S1"] == "S0,S0"


def test_each_device_gets_its_own_attributes(outputs):
    found = outputs("local_attributes")
    assert (found["S0,S1"], found["P(sum),S0"]) == ("S0,S1", "P,S0")


def test_lists(outputs):
    found = outputs("lists")
    assert found["S1,P(prod) R,P(prod)"] == "S1,P(prod)"
    assert found["R,P(avg) R,R"] == "R,P(avg)"


def test_a_body_that_places_tensors_in_an_order_that_dtensor_lacks(outputs):
    found = outputs("placed_body")
    assert (found["S0,S1"], found["S0,S0"]) == ("S0,S1", "R,R")


def test_every_attribute_is_in_the_cache_key(ranks):
    expected = ["P", "P(max)", "S0", "P", "P(min)", "S0", "P", "S0", "R"]
    assert ranks("attributes") == [[[f"{p},R", True] for p in expected]] * 4


def test_register_sharding_alone_would_reuse_a_stale_strategy(ranks):
    assert ranks("unguarded_cache") == [[True, False]] * 4


def test_registering_again_forgets_cached_strategies(ranks):
    assert ranks("registering_again") == [["R,R", "P,R", "R,R"]] * 4


def test_a_strided_shard_is_kept_and_a_masked_partial_is_reduced(ranks):
    expected = [
        ["_StridedShard", "_S(0, 2),S(0)", True],
        ["_MaskPartial", "R,S(1)", True],
    ]
    assert ranks("foreign_placements") == [expected] * 4


def test_an_op_whose_output_is_not_the_rules_is_refused(ranks):
    for message in ranks("wrong_output_shape"):
        assert "the rule says [6] (in spmd_tests.misfolded.default)" in message


def test_under_torch_compile(ranks, outputs):
    assert outputs("compiled") == {"S0,S1 R,S0 R,R": "S0,P"}
    assert ranks("compiled_for_any_size") == [[["S0,P", True]] * 2] * 4


def test_a_spec_names_the_piece_that_dtensor_holds(ranks):
    expected = {"wrong": [], "same": True, "ranks": [[0, 2], [1, 3]]}
    assert ranks("conversions") == [expected] * 4
