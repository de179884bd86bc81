"""Refuse a derivative that JAX would fail to take, or would take wrongly.

The refusal has to come when the derivative is taken, which may be long after the call. So the
arrays pass through an identity primitive, whose rules raise.
"""

from __future__ import annotations

from typing import Any

from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ..core.errors import SpmdError


def without_derivative(array: Any, refusal: str) -> Any:
    return _value.bind(array, refusal=refusal, allows_reverse=False)


def without_forward_mode(array: Any, refusal: str) -> Any:
    return _value.bind(array, refusal=refusal, allows_reverse=True)


def _jvp(tangent: Any, _: Any, *, refusal: str, allows_reverse: bool) -> Any:
    if not allows_reverse:
        raise SpmdError(refusal)
    return _tangent.bind(tangent, refusal=refusal)


def _refuse(*_: Any, refusal: str) -> Any:
    raise SpmdError(refusal)


_value = Primitive("spmd_limited")
_value.def_impl(lambda array, **_: array)
_value.def_abstract_eval(lambda aval, **_: aval)
mlir.register_lowering(_value, lambda _, array, **params: [array])
batching.defvectorized(_value)
ad.defjvp(_value, _jvp)

# Reverse mode only transposes a tangent's equation, and forward mode runs it.
_tangent = Primitive("spmd_limited_tangent")
_tangent.def_impl(_refuse)
_tangent.def_abstract_eval(lambda aval, **_: aval)
mlir.register_lowering(_tangent, _refuse)
batching.fancy_primitive_batchers[_tangent] = _refuse
ad.deflinear2(_tangent, lambda gradient, _, **params: [gradient])
