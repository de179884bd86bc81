"""What a caller of a generated function meets before the op: the checks of its names."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from logging import DEBUG, getLogger
from typing import TYPE_CHECKING, Any

from ..core.errors import SpmdError, SpmdTypeError
from ..core.result import Result
from ..core.signature import python_name

if TYPE_CHECKING:
    from ..op import Op, Rule

log = getLogger("spmd")
is_logged = log.isEnabledFor


def wrap(op: Op, function: Rule, answer: Rule) -> Rule:
    """Make a missing or unknown argument an SpmdError, and take the YAML's own names.

    Python forbids some of those as parameters, but not in ``**{"lambda": 1}``. ``answer``
    is the quickest way to what ``function`` gives for all the arguments in order.
    """
    code = function.__code__
    spelling = dict(zip((arg.name for arg in op.signature.args), code.co_varnames))
    # A repeated call skips the function if that only passes its arguments on, as it does
    # unless a user's template says otherwise.
    only_infers = code.co_names[1:] == ("infer",) and set(code.co_consts) <= {None}
    count = code.co_argcount if only_infers else None
    renamed = {name: spelt for name, spelt in spelling.items() if name != spelt}

    @functools.wraps(function)
    def stub(*args: Any, **kwargs: Any) -> Result:
        try:
            if len(args) == count and not kwargs and not is_logged(DEBUG):
                return answer(*args)
            if renamed:
                return function(*args, **{renamed.get(k, k): kwargs[k] for k in kwargs})
            return function(*args, **kwargs)
        except SpmdError:
            raise
        except TypeError:
            if len(args) == count and not kwargs:
                return function(*args)  # which converts what is unhashable
            _check_names(op, args, kwargs)
            raise

    return stub


def _check_names(op: Op, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    op.arguments(args, kwargs)
    for arg in op.signature.args[len(args) :]:
        if not {arg.name, python_name(arg.name)} & {*kwargs, *op.defaults}:
            cause = f"the argument '{arg.name}' is missing"
            raise SpmdTypeError(f"{op.name}: {cause}") from None
