"""The errors that rules raise."""

from collections.abc import Iterable


class SpmdError(ValueError):
    """A mesh, a tensor or a call is invalid."""


class SpmdTypeError(SpmdError, TypeError):
    """A value has the wrong type."""


class RuleError(SpmdError):
    """A body is at fault: its notation or its answer does not fit the op."""


class MissingBodyError(NotImplementedError):
    """The op names a rule for which no body has been written."""


class UnknownOpError(KeyError):
    """The registry has no op of that name."""

    def __str__(self) -> str:
        # KeyError would print the message in quotes.
        return str(self.args[0])


class ShardingWarning(UserWarning):
    """A framework runs an op with less sharding, or more traffic, than its rule allows."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message about a slip, or nothing if no known word is near."""
    from difflib import get_close_matches

    close = get_close_matches(word, list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
