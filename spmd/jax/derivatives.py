"""Give a function derivatives of its own, in both modes, or refuse them when they are taken."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero, zero_from_primal
from jax.extend.core import Primitive, unmapped_aval
from jax.interpreters import ad, batching, mlir

from ..core.errors import SpmdError
from ..sharding.function import Tensors
from .arrays import is_inexact
from .jaxprs import record

ArrayFunction = Callable[..., list[Any]]
# From the primals and some outputs' gradients, by their numbers, to the primals' gradients.
Pull = Callable[[Tensors, dict[int, Any]], Tensors]


def refuser(refusal: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any) -> NoReturn:
        raise SpmdError(refusal)

    return refuse


def without_derivative(array: Any, refusal: str) -> Any:
    identity = jax.custom_jvp(lambda x: x)
    identity.defjvp(refuser(refusal))
    return identity(array)


def differentiated_as(function: ArrayFunction, model: ArrayFunction) -> ArrayFunction:
    """``function``, with the derivatives of ``model``, which gives the same values."""
    result = jax.custom_jvp(function)
    result.defjvp(lambda primals, tangents: jax.jvp(model, primals, tangents))
    return result


def with_gradient(
    function: ArrayFunction, pull: Pull, model: ArrayFunction
) -> ArrayFunction:
    """``function``, with ``pull`` for reverse mode and the derivative of ``model`` for forward.

    A ``custom_vjp`` would have no forward mode, and could not say why not.
    """
    result = jax.custom_jvp(function)

    def derivative(primals: Tensors, tangents: Tensors) -> Any:
        outputs = result(*primals)
        moved = [n for n, t in enumerate(tangents) if not isinstance(t, SymbolicZero)]
        floats = [n for n, y in enumerate(outputs) if y is not None and is_inexact(y)]

        def push(primals: Tensors, tangents: Tensors) -> Tensors:
            def of_moved(*arrays: Any) -> Tensors:
                given = dict(zip(moved, arrays))
                found = model(*(given.get(n, x) for n, x in enumerate(primals)))
                return [found[number] for number in floats]

            return list(
                jax.jvp(of_moved, [primals[n] for n in moved], list(tangents))[1]
            )

        def transposed(primals: Tensors, gradients: Tensors) -> Tensors:
            seeds = {n: g for n, g in zip(floats, gradients) if g is not None}
            found = pull(primals, seeds)
            return [found[number] for number in moved]

        found = _tangent.bind(
            *primals,
            *(tangents[number] for number in moved),
            count=len(primals),
            avals=tuple(jax.typeof(outputs[n]).to_tangent_aval() for n in floats),
            push=push,
            pull=transposed,
        )
        given = dict(zip(floats, found))
        return outputs, [
            given[n] if n in given else y if y is None else zero_from_primal(y, True)
            for n, y in enumerate(outputs)
        ]

    result.defjvp(derivative, symbolic_zeros=True)
    return result


def without_nan_gradients(
    function: ArrayFunction, where: Callable[[Tensors, int], Any], operands: Tensors
) -> list[Any]:
    """Run ``function``. ``where`` gets its outputs and an operand's number, and gives a mask.

    Under that mask, a NaN in the operand's gradient becomes zero.
    """
    recording = record(function, operands)
    replay = jax.custom_jvp(recording.replay)

    def cleaned(masks: Tensors, gradients: Tensors) -> Tensors:
        return [jnp.where(masks[0] & jnp.isnan(g), 0, g) for g in gradients]

    def derivative(primals: Any, tangents: Any) -> Any:
        arrays, tree = jax.tree.flatten(primals)
        moved = {
            n: t
            for n, t in enumerate(jax.tree.leaves(tangents))
            if not isinstance(t, SymbolicZero)
        }

        def of_moved(*given: Any) -> Any:
            items = dict(enumerate(arrays)) | dict(zip(moved, given))
            return recording.replay(*jax.tree.unflatten(tree, items.values()))

        # The masks come from the outputs, so those must be known before any tangent is used.
        outputs, linear = jax.linearize(of_moved, *(arrays[n] for n in moved))
        for number, tangent in moved.items():
            if (operand := number - len(recording.captured)) >= 0:
                (moved[number],) = _tangent.bind(
                    jnp.asarray(where(outputs, operand)),
                    tangent,
                    count=1,
                    avals=(jax.typeof(tangent),),
                    push=lambda _, tangents: list(tangents),
                    pull=cleaned,
                )
        return outputs, linear(*moved.values())

    replay.defjvp(derivative, symbolic_zeros=True)
    return list(replay(recording.captured, list(operands)))


# The tangents of a function's outputs, from ``count`` primals and then the inputs' tangents.
# Forward mode runs this primitive, and reverse mode only transposes it.
_tangent = Primitive("spmd_tangent")


def _run(*arrays: Any, count: int, push: Any, **_: Any) -> Any:
    return push(arrays[:count], arrays[count:])


def _jvp(arrays: Tensors, tangents: Tensors, **params: Any) -> Any:
    tangents = list(map(ad.instantiate_zeros, tangents))
    return jax.jvp(lambda *xs: _run(*xs, **params), list(arrays), tangents)


def _transpose(
    gradients: Tensors, *arrays: Any, count: int, pull: Any, **_: Any
) -> Any:
    present = [None if isinstance(g, ad.Zero) else g for g in gradients]
    if all(gradient is None for gradient in present):
        return [None] * len(arrays)
    found = zip(arrays[count:], pull(arrays[:count], present))
    return [None] * count + [g if ad.is_undefined_primal(x) else None for x, g in found]


def _batch(axis: Any, arrays: Tensors, dims: Tensors, **params: Any) -> Any:
    if all(dim is None for dim in dims):
        return _tangent.bind(*arrays, **params), [None] * len(params["avals"])
    count = params["count"]
    tangents = zip(arrays[count:], dims[count:])
    in_axes = tuple(dims[:count]), 0
    found = _tangent.bind(
        *arrays[:count],
        *(batching.bdim_at_front(x, dim, axis.size) for x, dim in tangents),
        count=count,
        avals=tuple(
            unmapped_aval(axis.size, 0, aval, axis.explicit_mesh_axis)
            for aval in params["avals"]
        ),
        push=jax.vmap(params["push"], in_axes),
        pull=jax.vmap(params["pull"], in_axes),
    )
    return found, [0] * len(found)


_tangent.multiple_results = True
_tangent.def_impl(_run)
_tangent.def_abstract_eval(lambda *_, avals, **__: avals)
mlir.register_lowering(_tangent, mlir.lower_fun(_run, multiple_results=True))
ad.primitive_jvps[_tangent] = _jvp
ad.primitive_transposes[_tangent] = _transpose
batching.fancy_primitive_batchers[_tangent] = _batch
