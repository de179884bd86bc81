"""A cursor over the text of one field, shared by the parsers of signatures and defaults."""

from __future__ import annotations

import re

from . import limits
from .source import UNREADABLE

_SPACE = re.compile(r"\s*")
_WORD = re.compile(r"\w+")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class ParseError(Exception):
    """A mistake at an offset in a field's text."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset
        self.message = message


class Ambiguity(ParseError):
    """A mistake in an op that has a rule, and worth only a warning in any other."""


class Scanner:
    """A cursor at the next token. Mistakes that parsing can pass go to ``problems``."""

    __slots__ = ("offset", "problems", "text")

    def __init__(self, text: str) -> None:
        self.text = text.rstrip()
        self.offset = len(self.text) - len(self.text.lstrip())
        self.problems: list[ParseError] = []

    @property
    def done(self) -> bool:
        return self.offset == len(self.text)

    def at(self, literal: str) -> bool:
        return self.text.startswith(literal, self.offset)

    def take(self, literal: str) -> bool:
        if not self.text.startswith(literal, self.offset):
            return False
        self.move_to(self.offset + len(literal))
        return True

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.offset)
        if found:
            self.move_to(found.end())
        return found

    def move_to(self, offset: int) -> None:
        self.offset = _SPACE.match(self.text, offset).end()  # type: ignore[union-attr]

    def expect(self, literal: str, wanted: str = "") -> None:
        if not self.take(literal):
            raise self.expected(wanted or f"'{literal}'")

    def name(self, wanted: str) -> str:
        word = self.match(_WORD)
        if word is None:
            raise self.expected(wanted)
        if problem := name_problem(word[0]):
            raise ParseError(word.start(), problem)
        return word[0]

    def complain(self, offset: int, message: str) -> None:
        self.problems.append(ParseError(offset, message))

    def expected(self, wanted: str) -> ParseError:
        word = _WORD.match(self.text, self.offset)
        found = word[0] if word else self.text[self.offset : self.offset + 1]
        if found == UNREADABLE:
            found = "a control character, or bytes that are not UTF-8"
        else:
            found = quote(found) if found else "the end of the value"
        return ParseError(self.offset, f"expected {wanted}, found {found}")


def name_problem(name: str) -> str | None:
    """Why this cannot name an op, a rule or an argument."""
    if not _IDENTIFIER.fullmatch(name):
        return (
            f"{quote(name)} is not an identifier:"
            " use ASCII letters, digits and '_', and no digit first"
        )
    if len(name) > limits.NAME_CHARACTERS:
        return f"a name is over the limit of {limits.NAME_CHARACTERS} characters"
    return None


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")
