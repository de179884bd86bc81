"""The public helpers of bodies."""

import pytest

from spmd import Mesh, SpmdError, TensorSpec, terms

X = TensorSpec((1, 8), Mesh((2,)))


def test_terms():
    assert [terms.along(3, -2, label) for label in ("K", "")] == ["aKc", "ac"]
    assert terms.reduced(3, [1], True) == ("abc", "a1c", "b")
    assert terms.reduced(2, [], False) == ("ab", "", "ab")
    assert terms.stretched(X, ["b", "s", "(hg)"]) == "1(hg)"
    assert terms.listed(["ab", ["b", "c"], ""]) == "[ab,bc,]"
    assert terms.listed([]) is None
    assert [terms.image(f, "c", "hw") for f in ("NCHW", "NHWC")] == ["nchw", "nhwc"]
    assert terms.normalize_axes([-1, 0], 3) == [2, 0]


@pytest.mark.parametrize(
    "refused, cause",
    [
        (lambda: terms.along(0, 0, "K"), "out of range for rank 0"),
        (lambda: terms.along(2, 1.0, "K"), "must be an integer, not 1.0"),
        (lambda: terms.normalize_axes([1, -1], 2), "name a dimension twice"),
        (lambda: terms.image("HW", "c", "hw"), "'HW' is not a data format"),
        (lambda: terms.check_rank("x", X, 3, 4), "rank 2, but needs rank 3 or 4"),
        (lambda: terms.check_rank("x", X, lowest=3), "needs rank 3 or more"),
        (lambda: terms.check_choice("mode", "c", "ab"), "one of a, b, not 'c'"),
        (lambda: terms.check_ints("k", 0, lowest=1), "from 1 up, not 0"),
        (lambda: terms.check_ints("k", [1, 2.0], lowest=1), "not 2.0"),
        (lambda: terms.check_ints("k", [1], count=2), "has 1 element.*needs 2"),
    ],
)
def test_refusals(refused, cause):
    with pytest.raises(SpmdError, match=cause):
        refused()
