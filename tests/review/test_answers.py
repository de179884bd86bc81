"""Stated answers, as a user writes and runs them."""

import pytest

from spmd import SpmdError, get_rule
from spmd.testing import answer_test
from spmd.verify import answer
from spmd.verify.stated import answers_of, disagreement
from tests.generating.workspace import op, python

BODY = """\
from spmd import notation, rule

@rule("Rows")
def rows(x, ys, /):
    return notation("ij,*ij->ij", shard="i")
"""
ANSWERS = """\
from spmd.verify import answer, answers

@answers("f")
def expected():
    given = "x=[4,6] S0,S1, ys=([4,6] R,R), mode='a, b=c'"
    yield answer(given, inputs="x=S0,R, ys=(S0,R)", outputs="out=[4,6] S0,R")
    yield answer(given, outputs="out=S0,S1")
"""


def run_tests():
    return python("-m", "pytest", "generated", "-k", "answer", "-rs").stdout


def test_from_the_start_that_new_writes_to_a_failure(empty):
    empty.write("ops.yaml", op("f", "Tensor x, Tensor[] ys, str mode", "Rows"))
    assert empty.run("new", "f")[0] == 0
    empty.write("rules/f.py", BODY)
    empty.run()
    out = run_tests()
    assert "1 skipped" in out
    assert 'inputs="x=[4,6] S0, ys=([4,6] S0)", outputs="out=[4,6] S0"' in out

    empty.write("rules/f_samples.py", ANSWERS)  # no kernel, and nothing to regenerate
    out = run_tests()
    assert "1 failed, 1 passed" in out
    assert "f_samples.py:7: f(x=[4,6] S0,S1," in out
    assert "the rule requires x=[4,6] S0,R, where [4,6] S0,S1 is expected" in out
    assert "the rule gives out=[4,6] S0,R, where [4,6] S0,S1 is expected" in out
    assert "see: python -m generator explain f 'x=[4,6] S0,S1'" in out


@pytest.mark.parametrize(
    ("given", "keywords", "fault"),
    [
        ("x=[4,6] S1, axis=(1,)", {"outputs": "out=P"}, None),
        ("x=[4,6] S1, axis=[1], keepdim=True,", {"outputs": "out=[4,1] P"}, None),
        ("x=[5,6] S0,R, axis=1", {"outputs": "out=S0,R", "mesh": (3, 2)}, None),
        ("x=[4,6] S1, axis=1", {"outputs": "out=[6] P"}, "gives out=[4] P(sum)"),
        ("x=[4,6] S1, axis=1", {"outputs": "out=P(max)"}, "[4] P(max) is expected"),
        ("x=[4,6] R", {"outputs": "out=None"}, "where None is expected"),
        ("x=[4,6] R", {"outputs": "out=R", "inputs": "x=S0"}, "requires x=[4,6] R"),
        (
            "x=[4,6], axis=1",
            {"wanted": "out=S0", "outputs": "out=S0"},
            "'--want=out=[4] S0'",
        ),
    ],
)
def test_what_counts_as_agreement(given, keywords, fault):
    found = disagreement(get_rule("sum"), answer(given, **keywords))
    assert found is None if fault is None else fault in found


@pytest.mark.parametrize(
    ("given", "outputs", "message"),
    [
        ("x=[4] R", "outt=R", "there is no 'outt'.*did you mean 'out'"),
        ("x=[4] R", "R", "expected NAME=VALUE"),
        ("x=[4] R axis=0", "out=R", "with commas between"),
        ("x=[4] R, x=[4] S0", "out=R", "'x' is given twice"),
        ("x=[4] R, keepdim=true", "out=R", "write an attribute as in Python"),
        ("x=[4] R", "out=R,R", "an entry per mesh dimension"),
        ("axis=0", "out=R", "'x' is missing"),
    ],
)
def test_a_faulty_statement(given, outputs, message):
    with pytest.raises(SpmdError, match=message):
        disagreement(get_rule("sum"), answer(given, outputs=outputs))


def test_a_broken_file_fails_one_test_at_its_line(empty):
    empty.write(
        "rules/f_samples.py", ANSWERS.replace('"f"', '"relu"') + "    yield 1\n"
    )
    with pytest.raises(pytest.fail.Exception, match=r"f_samples.py:.*yield an answer"):
        answer_test(get_rule("relu"), "rules")()


@pytest.mark.parametrize("name", ["roi_align", "where", "numel"])
def test_the_catalogue_states_some(name):
    assert answers_of(get_rule(name), None)


def test_the_catalogues_answers_do_not_bind_a_users_own_op(empty):
    empty.write("ops.yaml", op("numel", output="Tensor(size)"))
    empty.run()
    assert "= 2 deselected in" in run_tests()
