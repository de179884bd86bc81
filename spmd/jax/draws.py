"""Find a kernel's random draws in its jaxpr, and where the key of each comes from.

Every value gets a set of labels, which flow from an equation's operands to its results:
the name of each mesh axis along which the value differs, the number of each argument that
it derives from and that may be a key, and the marks below.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
from jax.extend.core import Var, jaxprs_in_params

from .arrays import is_key
from .internals import DRAWS, FOREIGN_CALLS
from .jaxprs import primitives

FlowLabels = frozenset[Any]

DRAWN = object()  # the value depends on a draw
SEEDED = (
    object()
)  # it derives from a key that the kernel's top level makes of an integer
_KEYED = object()  # it derives from a key, and may be that key's raw data
_NONE: FlowLabels = frozenset()


class JaxprDraw(NamedTuple):
    """So many keys, each of which gives an array of that shape."""

    key: FlowLabels
    keys: int
    shape: tuple[Any, ...]


class KeyFlow:
    """``axes`` has, for each argument of the jaxpr, the mesh axes along which it differs.

    What the jaxpr captures is numbered first, and then its arguments.
    """

    def __init__(
        self, jaxpr: Any, axes: Sequence[frozenset[str]] | None = None
    ) -> None:
        self.draws: list[JaxprDraw] = []
        self._top = jaxpr
        self._wrapped: set[Any] = set()
        variables = [*jaxpr.constvars, *jaxpr.invars]
        axes = axes or [_NONE] * len(jaxpr.invars)
        self.axes = [*[_NONE] * len(jaxpr.constvars), *axes]
        labels = []
        for number, (variable, along) in enumerate(zip(variables, self.axes)):
            if is_key(variable.aval):
                along |= {number, _KEYED}
            elif _may_be_raw_key(variable.aval):
                along |= {number}
            labels.append(along)
        self.outputs = self._through(jaxpr, dict(zip(variables, labels)), 1)
        used = _NONE.union(*(draw.key for draw in self.draws))
        # The arguments that are keys, typed or raw, and that something is drawn from.
        self.sources = {
            number
            for number, variable in enumerate(variables)
            if number in used and (is_key(variable.aval) or number in self._wrapped)
        }

    def _through(
        self, jaxpr: Any, labels: dict[Any, FlowLabels], trips: int
    ) -> list[FlowLabels]:
        def read(atom: Any) -> FlowLabels:
            return labels.get(atom, _NONE) if isinstance(atom, Var) else _NONE

        for equation in jaxpr.eqns:
            given = list(map(read, equation.invars))
            found = self._equation(equation, given, trips)
            if equation.primitive.name == "random_seed" and jaxpr is self._top:
                found = [found[0] | {SEEDED}]
            labels.update(zip(equation.outvars, found))
            # A Ref may now hold anything that the equation saw, but need not differ as that does.
            for atom in equation.invars:
                if isinstance(atom.aval, jax.ref.AbstractRef):
                    seen = _NONE.union(*given, *found)
                    labels[atom] = read(atom) | {x for x in seen if type(x) is not str}
        return list(map(read, jaxpr.outvars))

    def _call(
        self, inner: Any, given: Sequence[FlowLabels], trips: int
    ) -> list[FlowLabels]:
        jaxpr = getattr(inner, "jaxpr", inner)
        return self._through(jaxpr, dict(zip(jaxpr.invars, given)), trips)

    def _loop(
        self, body: Any, given: list[FlowLabels], carry: slice, trips: int
    ) -> list[FlowLabels]:
        found = self._call(body, given, trips)
        count = len(self.draws)
        while any(new - old for old, new in zip(given[carry], found)):
            given[carry] = [old | new for old, new in zip(given[carry], found)]
            found = self._call(body, given, trips)
        del self.draws[count:]  # the first trip has found them all
        return found

    def _equation(
        self, equation: Any, given: list[FlowLabels], trips: int
    ) -> list[FlowLabels]:
        name, params = equation.primitive.name, equation.params
        joined = _NONE.union(*given)
        if name == "scan":
            first = params["num_consts"]
            carry = slice(first, first + params["num_carry"])
            return self._loop(params["jaxpr"], given, carry, trips * params["length"])
        if name == "while":
            carry = slice(params["body_nconsts"], None)
            given = given[params["cond_nconsts"] :]
            return self._loop(params["body_jaxpr"], given, carry, trips)
        if name == "cond":
            each = [self._call(b, given[1:], trips) for b in params["branches"]]
            return [_NONE.union(*found) for found in zip(*each)]
        inners = list(jaxprs_in_params(params))
        is_call = len(inners) == 1 and len(inners[0].invars) == len(given)
        if is_call and name not in FOREIGN_CALLS:
            count = len(self.draws)
            found = self._call(inners[0], given, trips)
            # A backward rule is traced later, and may draw from a key that only it uses.
            if name == "custom_vjp_call" and count == len(self.draws):
                self._hidden_draw(equation, given, trips)
            if len(found) == len(equation.outvars):
                return found
        elif name in DRAWS:
            operand = equation.invars[0].aval if equation.invars else None
            keys = operand.shape if operand is not None and is_key(operand) else ()
            shape = equation.outvars[-1].aval.shape[len(keys) :]
            self.draws.append(JaxprDraw(joined, trips * math.prod(keys), shape))
            joined |= {DRAWN}
        elif any(not DRAWS.isdisjoint(primitives(inner)) for inner in inners):
            keyed = [labels for labels in given if _KEYED in labels]
            self.draws.append(JaxprDraw(_NONE.union(*keyed), trips, _shapes(equation)))
            joined |= {DRAWN}
        elif name in FOREIGN_CALLS and self._hidden_draw(equation, given, trips):
            joined |= {DRAWN}
        elif name == "axis_index":
            axes = params["axis_name"]
            joined = frozenset(axes if isinstance(axes, tuple) else [axes])
        elif name in ("random_wrap", "random_seed"):
            self._wrapped.update(joined if name == "random_wrap" else ())
            joined |= {_KEYED}
        return [joined] * len(equation.outvars)

    def _hidden_draw(self, equation: Any, given: list[FlowLabels], trips: int) -> bool:
        """Code that cannot be read is taken to draw if it is handed a key."""
        keyed = [x for x in given if _KEYED in x and DRAWN not in x]
        if keyed:
            self.draws.append(JaxprDraw(_NONE.union(*keyed), trips, _shapes(equation)))
        return bool(keyed)


def _shapes(equation: Any) -> tuple[Any, ...]:
    return tuple(variable.aval.shape for variable in equation.outvars)


def _may_be_raw_key(aval: Any) -> bool:
    return bool(aval.dtype == "uint32" and aval.shape[-1:] == _raw_key_shape())


@functools.cache
def _raw_key_shape() -> Any:
    return jax.eval_shape(jax.random.PRNGKey, 0).shape
