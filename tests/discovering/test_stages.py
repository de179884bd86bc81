"""Each stage of the fit, on a few calls that the test chooses."""

import numpy as np
import pytest

from spmd.discover.body.emitter import Heading, emit, source_of
from spmd.discover.body.expressions import Variable, parameter
from spmd.discover.body.guards import Forbidden, OneOf, RankIn
from spmd.discover.doubts import doubts_about, hints_for
from spmd.discover.draft.assembly import draft_of, first_misfit
from spmd.discover.exchanges import with_exchanges
from spmd.discover.fit.branches import BodyFit, Selector
from spmd.discover.fit.fitter import BodyFitter
from spmd.discover.fit.formulas import Formula, find_formula
from spmd.discover.fit.notations import NotationFitter
from spmd.discover.fit.restrictions import Aspect, restrictions_for
from spmd.discover.observe.observations import CallObserver
from spmd.discover.observe.trials import SAME, SPLIT, Cut, Pending, Trials
from spmd.discover.shipped import shipped_alike
from spmd.op import op_of
from spmd.simulator.runner import Runner, Workers
from spmd.simulator.sample import Samples
from spmd.simulator.workers import Worker
from spmd.variations import read_examples
from spmd.verify import call, floats
from spmd.verify.declarations import Declarations
from spmd.verify.lookup import samples_of
from tests.adhoc import make_rule

F = floats
UNARY, BINARY = "(Tensor x) -> Tensor out", "(Tensor x, Tensor y) -> Tensor out"
SHAPES = [(4, 6), (5, 3), (6, 2), (3, 8)]
DEEP = [(4,), (5, 3), (2, 3, 4), (3, 2, 5, 4), (6, 2), (3, 4, 2)]
MATRICES = [call(F(*shape)) for shape in SHAPES]


class Stages:
    """Discovery with no search: it sees only ``calls``, of which the first is the sample."""

    def __init__(self, worker, signature, kernel, calls):
        rule = make_rule(f"f{signature}", lambda *tensors: None)
        declared = Declarations({"f": [Samples(calls.copy, kernel)]})
        self.op = op_of(rule)
        runner = Runner(Workers(worker, worker), 30)
        self.observer = CallObserver(runner, samples_of(rule, declared)[0])
        self.calls = read_examples(self.op, calls)
        assert all(map(self.observer.accepts, self.calls))
        self.seen = list(self.observer.seen.values())
        self.trials = Trials(self.observer)
        notations = NotationFitter(self.op.signature, self.trials, self.seen[:1])
        self.fitter = BodyFitter(notations, self.observer, self.calls[:1])

    def fit(self, *selectors):
        found = self.fitter.attempt({}, selectors)
        return found and self.fitter.tidy(found)

    def code(self, *selectors):
        fit = self.fit(*selectors)
        draft = draft_of(self.op, fit, self.observer)
        assert first_misfit(self.op, fit, draft, self.observer) is None
        text = emit(draft, Heading("f", ["F"])).split('"""')[-1]
        return [line.strip() for line in text.strip().splitlines()]


@pytest.fixture(scope="module")
def stages():
    with Worker() as worker:
        yield lambda *args: Stages(worker, *args)


def test_a_trial_tells_how_each_result_recombines(stages):
    signature = "(Tensor x) -> Tensor rows, Tensor top, Tensor width"
    found = stages(signature, lambda x: (x.sum(1), x.max(0), x.shape[1]), MATRICES[:1])
    (seen,) = found.seen
    rows, columns = Cut(frozenset({(0, 0, 0), (1, 0, 0)}), 4), Cut(
        frozenset({(0, 0, 1)}), 6
    )
    (ways,) = found.trials.outcomes([(seen, rows)])
    assert (ways[1], ways[2]) == ({SPLIT}, {"max"}) and SAME in ways[3]
    for wrong in (columns, Pending(frozenset({0}), "sum")):
        assert list(found.trials.outcomes([(seen, wrong)])) == [None]


def test_an_observation_tells_writes_draws_and_uniform_outputs(stages):
    def kernel(x, y, p):
        y += 1
        return x * (np.random.rand(*x.shape) >= p)

    signature = "(Tensor x, Tensor y, float p) -> Tensor out"
    on, off = stages(
        signature, kernel, [call(F(8, 6), F(3), p) for p in (0.5, 0.0)]
    ).seen
    assert on.written == {1} and on.draws and not off.draws
    assert not stages(UNARY, np.zeros_like, MATRICES[:1]).seen[0].is_telling


def accumulate(x, total):
    total += x.sum(0)


def dropout(x, p):
    return x * (np.random.rand(len(x), 1) >= p)


@pytest.mark.parametrize(
    ("signature", "kernel", "calls", "expected"),
    [
        (UNARY, lambda x: np.sin(x).T, MATRICES, '"ab->ba"'),
        (UNARY, lambda x: np.sin(x).mean(1), MATRICES, '"ab->a", reduce={"b": "avg"}'),
        (
            UNARY,
            lambda x: np.sin(x.cumsum(-1)),
            [call(F(*s)) for s in DEEP],
            '"...a->...a", whole="a"',
        ),
        (  # Two calls are too few to trust a split on.
            UNARY,
            np.sin,
            MATRICES[:2],
            '"ab->ab", whole="ab"',
        ),
        (
            "(Tensor x, Tensor w, Tensor b) -> Tensor out",
            lambda x, w, b: np.einsum("ik,kj->ij", x, w) + b,
            [call(F(m, k), F(k, m + k), F(m + k)) for m, k in SHAPES],
            '"ab,bc,c->ac", reduce={"b": "sum"}, linear="x*w+b"',
        ),
        (
            BINARY,
            lambda x, y: x + y + 1,
            [call(F(*s), F(*s)) for s in SHAPES],
            '"ab,ab->ab", linear="x+y", kinds=["avg"]',
        ),
        (
            "(Tensor x, Tensor w) -> Tensor out, Tensor peak",
            lambda x, w: (np.sin(x) * w, np.sin(x)),
            [call(F(m, k), F(k)) for m, k in SHAPES],
            '"ab,b->ab,ab", linear="w", constant=["peak"]',
        ),
        (
            BINARY,
            lambda x, y: np.sin(x * y.repeat(len(x) // len(y))),
            [call(F(g * r), F(g)) for g, r in SHAPES],
            '"(ab),a->(ab)", whole="b"',
        ),
        (
            "(Tensor x, Tensor total) ->",
            accumulate,
            [call(F(m, k), F(k)) for m, k in SHAPES],
            '"ab,b->", reduce={"a": "sum"}, linear="x+total", mutates=["total"]',
        ),
        (  # Its mask is shared along the columns, so those draw alike.
            "(Tensor x, float p) -> Tensor out",
            dropout,
            [call(F(2 * m, k), p) for m, k in SHAPES for p in (0.5, 0.0)],
            '"ab->ab", linear="x", kinds=KINDS, random="a"',
        ),
        (
            "(Tensor x, float value) -> Tensor out",
            np.full_like,
            [call(F(m, k), float(m)) for m, k in SHAPES],
            '"ab->ab", shape_only=["x"]',
        ),
    ],
)
def test_one_notation_is_fitted_to_some_calls(
    stages, signature, kernel, calls, expected
):
    assert stages(signature, kernel, calls).code() == [f"return notation({expected})"]


def test_branches_become_one_return_where_they_can(stages):
    signature = "(Tensor x, int[] axes, bool keep) -> Tensor out"
    calls = [
        call(F(*shape), [axis], keep)
        for shape in DEEP[1:]
        for axis in (0, -1)
        for keep in (False, True)
    ]
    found = stages(
        signature, lambda x, axes, keep: np.sin(x).sum(axes, keepdims=keep), calls
    )
    assert found.code(Selector(Variable("keep"), 2))[-2:] == [
        "dims, kept, gone = reduced(x.ndim, axes, keep)",
        'return notation([dims], [kept], reduce={gone: "sum"})',
    ]


@pytest.mark.parametrize("is_crossed", [False, True])
def test_a_number_gets_a_strategy_only_with_evidence_from_beyond_it(stages, is_crossed):
    def kernel(x, n):  # 16 happens to mean "all"
        return np.sin(x if n == 16 else x[:, :n]).sum(1)

    calls = [call(F(m, k + 2), n) for m, k in SHAPES for n in (16, 2)]
    if is_crossed:
        calls.append(call(F(3, 20, low=-50, high=50), 16))
    found = stages("(Tensor x, int n) -> Tensor out", kernel, calls)
    fit = found.fit(Selector(parameter(found.op.signature.args[1]), 1, (16,)))
    assert (fit is not None) == is_crossed


def test_restrictions_tell_a_law_from_a_coincidence(stages):
    calls = [call(F(4, 4), F(4, 4))] + [call(F(m, k), F(k, 9)) for m, k in SHAPES]
    found = stages("(Tensor x, Tensor y) -> Tensor out", np.matmul, calls)
    aspects = {
        restriction.guards[0].message: restriction.aspect
        for restriction in restrictions_for(found.calls[:1], found.calls[1:])
        if isinstance(restriction.guards[0], Forbidden)
    }
    assert aspects["y.shape[-2] must equal x.shape[-1]"] is Aspect.SHAPE
    assert aspects["y.shape must equal x.shape"] is Aspect.COINCIDENCE


def test_the_tightest_guards_admit_the_samples(stages):
    signature = "(Tensor x, DataType dtype, int? top, str how) -> Tensor out"
    found = stages(signature, lambda x, *_: x, [call(F(4, 6), None, None, "sum")])
    restrictions = restrictions_for(found.calls, found.calls)
    assert found.observer.admitted(r.guards[0] for r in restrictions) == found.seen


def test_widening_keeps_the_guard_that_a_strategy_needs(stages):
    def kernel(x, y, scale):  # it takes a longer y, which cannot be split with x
        return np.sin(x * y[: len(x)] * scale)

    calls = [call(F(n), F(n), s) for n in (4, 5, 6) for s in (2.0, 3.0)]
    calls += [call(F(n), F(n + 2), 2.0) for n in (4, 5, 6)]
    found = stages("(Tensor x, Tensor y, float scale) -> Tensor out", kernel, calls)
    restrictions = restrictions_for(found.calls[:1], found.calls)
    fit = found.fitter.widen(found.fitter.narrowest(restrictions))
    assert fit.has_splits and list(fit.worth) == found.seen[:6]
    assert not any(isinstance(guard, OneOf) for guard in fit.guards.values())


def test_a_hard_coded_size_and_a_long_body_are_doubts(stages):
    found = stages(
        UNARY, lambda x: np.sin(x @ np.eye(6)[::-1]), [call(F(m, 6)) for m in (2, 3, 4)]
    )
    fit = found.fit()
    draft = draft_of(found.op, fit, found.observer)
    (doubt,) = doubts_about(fit, draft)
    assert "dimension 1 of x can have another size than 6" in doubt

    (x,) = found.op.signature.args
    long = type(draft)(draft.signature, (RankIn(x, (2,)),), draft.code * 5)
    doubts = doubts_about(BodyFit({}, (), fit.branches), long)
    assert any("other ranks of x than 2" in doubt for doubt in doubts)
    assert any("a body this long (6 statements)" in doubt for doubt in doubts)


@pytest.mark.parametrize(
    ("kernel", "names"),
    [
        (np.sin, ["ElementwiseUnaryInferSpmd"]),
        # The rule of dirichlet would fit, but nobody would look for it on a quantiser.
        (lambda x: np.round(x / abs(x).max(-1, keepdims=True) * 7), []),
    ],
)
def test_only_general_shipped_rules_are_suggested(stages, kernel, names):
    found = stages(UNARY, kernel, [call(F(*shape)) for shape in DEEP])
    fit = found.fit()
    drafted = op_of(draft_of(found.op, fit, found.observer).rule_for(found.op))
    assert shipped_alike(drafted, fit) == names


@pytest.mark.parametrize(
    "source",
    [
        "n // 2",
        "n * k",
        "2 * n - k + 1",
        "min(n, k)",
        "(n + k - 1) // k",
        "(n + 7) // 8",
        "(n - k) // s + 1",
    ],
)
def test_a_size_is_found_as_a_person_would_write_it(source):
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(1, top, 50) for name, top in zip("nks", (30, 9, 4))}
    atoms = [
        Formula(Variable(name), values, (Variable(name),) if name == "n" else ())
        for name, values in columns.items()
    ]
    target = eval(source, {"min": np.minimum, **columns})
    assert source_of(find_formula(target, atoms).expression) == source
    assert find_formula(rng.integers(1, 30, 50), atoms) is None


def log_sum_exp(x):
    return np.log(np.exp(x).sum(1))


def masked_mean(x):
    return (x * (x > -1)).sum(1) / np.maximum((x > -1).sum(1), 1), (x > -1).sum(1)


def attend(x):
    return (np.exp(x) * np.sin(x)).sum(1) / np.exp(x).sum(1), log_sum_exp(x)


def top(x):
    order = np.argsort(-x, 1)[:, :2]
    return np.take_along_axis(x, order, 1), order


def causal_window(x, width, mode="constant"):
    padded = np.pad(np.sin(x), ((0, 0), (width - 1, 0)), mode)
    return np.lib.stride_tricks.sliding_window_view(padded, width, 1).sum(-1)


PAIR = "(Tensor x) -> Tensor out, Tensor more"
LONG = [call(F(m, k + 9)) for m, k in SHAPES]
WINDOW = "(Tensor x, int width) -> Tensor out"
WINDOWS = [call(F(m, k + 12), width) for m, k in SHAPES for width in (2, 3, 5)]


@pytest.mark.parametrize(
    ("signature", "kernel", "calls", "option"),
    [
        (UNARY, log_sum_exp, LONG, 'merge={"b": {"out": "logsumexp"}}'),
        (PAIR, masked_mean, LONG, 'merge={"b": {"out": "avg by more", "more": "sum"}}'),
        (PAIR, attend, LONG, '{"out": "avg by exp(more)", "more": "logsumexp"}'),
        (PAIR, top, LONG, '{"out": "largest along c", "more": "index of out"}'),
        (WINDOW, causal_window, WINDOWS, 'halo={"b": (width - 1, 0)}'),
        (WINDOW, lambda x, n: causal_window(x, n, "wrap"), WINDOWS, 'whole="b")'),
        (UNARY, lambda x: np.sin(x).cumsum(1), LONG, 'whole="b")'),
        (UNARY, lambda x: np.median(x, 1), LONG, '"ab->a")'),
    ],
)
def test_merges_and_halos(stages, signature, kernel, calls, option):
    found = stages(signature, kernel, calls)
    fit = with_exchanges(found.op, found.fit(), found.observer)
    assert option in source_of(draft_of(found.op, fit, found.observer).code[-1].value)


def test_an_average_without_its_weight_gets_a_hint(stages):
    found = stages(UNARY, lambda x: attend(x)[0], LONG)
    (hint,) = hints_for(found.fit(), found.observer)
    assert "with a merge: dimension 1 of x" in hint and "log-sum-exp" in hint
    found = stages(UNARY, lambda x: np.sqrt((x * x).sum(1)), LONG)
    assert not hints_for(found.fit(), found.observer)
