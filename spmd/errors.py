"""The errors that rules raise."""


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
