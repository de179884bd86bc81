"""A body that exists only as text, behind a rule that can be called and verified."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..core.errors import RuleError, SpmdError
from ..core.mesh import Mesh
from ..core.result import Result
from ..core.signature import Signature
from ..core.spec import flatten
from ..engine import strategies
from ..op import Op, Rule
from ..runtime.binding import bind
from ..runtime.body import BodyFunction, parameters
from ..variations import Variant
from .fitting import Fit
from .guards import OF_VALUES, Ladder, admits, rank_check, rank_safe
from .observations import Observation, Observer
from .writing import Draft, Header

_MESH = Mesh((1,))
_TRIAL = Header("_body", ["Discovered"])


def compile_body(source: str, function: str) -> BodyFunction:
    names: dict[str, Any] = {"__name__": "discovered"}
    exec(compile(source, "<discovered>", "exec"), names)  # noqa: S102 - written here
    return names[function]  # type: ignore[no-any-return]


def rule_with(op: Op, body: BodyFunction) -> Rule:
    """A rule like ``op``'s, with another body. Raises RuleError if that does not fit."""
    forward = op.signature.forward
    twin = Op(str(op.signature), rule=op.rule, forward=forward and str(forward))
    twin.defaults = op.defaults
    twin.bound = body, bind(parameters(body), twin.signature)

    def stub(*args: Any, **kwargs: Any) -> Result:
        return twin.infer(*twin.arguments(args, kwargs))

    vars(stub).update(op=twin)
    return stub


def offered(op: Op, variant: Variant, devices: int) -> set[Any] | None:
    """The strategies for a call, with their local attributes. None if it is refused."""
    mesh = Mesh((devices,))
    try:
        call = op.bind(variant.specs(mesh))
        answers = strategies(call)
        unread = call.unread  # such an input may stay partial in every strategy
        return {
            (a.inputs, a.outputs, repr(sorted(_changes(a, variant).items())), unread)
            for a in answers
        }
    except SpmdError:
        return None


def draft_of(op: Op, fit: Fit, observer: Observer) -> Draft:
    """With only those checks that refuse something which the notation does not."""
    signature = op.signature
    taken = [seen.variant for seen in fit.worth]
    checks = {ladder: rank_safe(c, taken) for ladder, c in fit.checks.items() if c}
    kept = [c for ladder, c in checks.items() if _is_stated(ladder, c, fit, observer)]
    kept += dict.fromkeys(_highest_ranks(signature, fit))
    # Equal shapes imply equal ranks, so those checks are weighed first.
    for ladder, check in sorted(checks.items(), key=lambda pair: ".ndim" in pair[1]):
        calls = [*observer.seen, *observer.rejected * (ladder.kind == "rank")]
        outside = [variant for variant in calls if not admits(check, variant)]
        if outside and check not in kept:
            so_far = _trial_op(op, Draft(signature, fit, kept))
            kept += [check] * any(_takes(so_far, variant) for variant in outside)
    return Draft(signature, fit, kept)


def first_misfit(
    op: Op, fit: Fit, draft: Draft, observer: Observer
) -> Observation | None:
    """A call that the text treats otherwise than the fit does, or gives wrong shapes."""
    written = _trial_op(op, draft)
    for variant, seen in observer.seen.items():
        try:
            outputs = written.infer(*variant.specs(_MESH)).outputs
        except SpmdError:
            if seen in fit.worth:
                return seen
            continue
        told = [[spec.shape for spec in flatten([entry])] for entry in outputs]
        if seen not in fit.worth or not _agree(told, seen.shapes[len(seen.inputs) :]):
            return seen
    return None


def _agree(told: Any, real: Any) -> bool:
    if isinstance(told, int):
        return told in (-1, real)
    return len(told) == len(real) and all(map(_agree, told, real))


def _changes(answer: Result, variant: Variant) -> dict[str, Any]:
    given = dict(zip((arg.name for arg in variant.op.signature.args), variant.values))
    return {k: v for k, v in answer.local_attrs((1,)).items() if v != given[k]}


def _trial_op(op: Op, draft: Draft) -> Op:
    rule = rule_with(op, compile_body(draft.source(_TRIAL), _TRIAL.function))
    return vars(rule)["op"]  # type: ignore[no-any-return]


def _takes(op: Op, variant: Variant) -> bool:
    """Or breaks on it, which is no clear refusal."""
    try:
        op.infer(*variant.specs(_MESH))
    except SpmdError as error:
        return isinstance(error, RuleError)
    return True


def _is_stated(ladder: Ladder, check: str, fit: Fit, observer: Observer) -> bool:
    """A value that was never seen is refused, whether the kernel takes it or not."""
    if ladder.kind not in OF_VALUES:
        return "len(" in check
    is_bound = ladder.kind != "switch" and "check_choice" not in check
    return not is_bound or any(not admits(check, variant) for variant in observer.seen)


def _highest_ranks(signature: Signature, fit: Fit) -> Iterator[str]:
    """Any rank will do only if the kernel was seen to take a high one."""
    for key in fit.keys:
        if key.is_rank and key.is_exhaustive:
            ranks = sorted({key.of(seen.variant) for seen in fit.worth})
            yield rank_check(signature.args[key.position], ", ".join(map(str, ranks)))
    frames = {d.terms.frame for d in fit.branches.values() if d.terms.frame.runs}
    for lead in sorted({frame.lead for frame in frames}):
        ranks = sorted(
            {len(shape) for seen in fit.worth for shape in seen.shapes[lead]}
        )
        if len(ranks) < 3 or ranks[-1] < 4:
            yield rank_check(signature.tensors[lead], ", ".join(map(str, ranks)))
