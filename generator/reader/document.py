"""YAML text to located nodes, one entry at a time.

``yaml.compose`` recurses in C, so deep nesting would crash it. Building nodes from the
parser's events lets every limit be checked as it is reached. All scalars stay text, so an
op may be called ``on`` or ``null``.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from ..diagnostics import suggest
from ..model import Location
from . import limits
from .source import File
from .syntax_errors import report_syntax_error, without_conflicts

Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_PLAIN_TAGS = {None, "!", *(f"tag:yaml.org,2002:{t}" for t in ("str", "seq", "map"))}
_NOT_A_LIST = "expected a list of ops, each starting with '- op:' or '- backward_op:'"


class Node:
    """A scalar (``text``), a sequence (``items``) or a mapping (``pairs``)."""

    __slots__ = ("column", "line", "text")
    items: list[Node] | None = None
    pairs: list[tuple[Node, Node]] | None = None

    def __init__(self, mark: yaml.Mark, text: str | None = None) -> None:
        self.line, self.column = mark.line, mark.column  # from 0
        self.text = text

    def place(self, file: File) -> Location:
        return Location(file.name, self.line + 1, self.column + 1)

    def locator(self, file: File) -> Callable[[int], Location]:
        """A function from an offset in this scalar's text to its place in the file."""
        name, text, line, column = file.name, self.text or "", self.line, self.column
        if line >= len(file.lines) or file.lines[line].startswith(text, column):
            return lambda offset: Location(name, line + 1, column + offset + 1)
        starts, places = [0], [(line, column)]
        # Wrapping and quoting change only what lies between words.
        for word in re.finditer(r"\w+|\S", text):
            for row in range(line, min(line + 8, len(file.lines))):
                start = column if row == line else 0
                found = file.lines[row].find(word[0], start, start + 200)
                if found >= 0:
                    starts.append(word.start())
                    places.append((row, found))
                    line, column = row, found + len(word[0])
                    break

        def locate(offset: int) -> Location:
            index = bisect_right(starts, offset) - 1
            row, found = places[index]
            found = min(found + offset - starts[index], len(file.lines[row]))
            return Location(name, row + 1, found + 1)

        return locate


class _Collection(Node):
    """Scalars are most of the nodes, so only these pay for the two further slots."""

    __slots__ = ("items", "pairs")


def read_entries(file: File) -> Iterator[Node]:
    """The items of the file's list. After bad YAML, reading goes on at the next item."""
    text = without_conflicts(file)
    builder = _Builder(file)
    for _ in range(limits.SYNTAX_ERRORS):
        try:
            yield from builder.entries(text)
            return
        except yaml.MarkedYAMLError as error:
            place = report_syntax_error(file, error)
        except (ValueError, OverflowError):  # PyYAML lets these through
            place = builder.place()
            file.error(
                place, "invalid YAML: a bad escape, tag or directive from here on"
            )
        line = builder.next_entry(place.line - 1)
        if line is None:
            return
        text = "\n" * line + text.split("\n", line)[-1]
    message = f"stopping at the limit of {limits.SYNTAX_ERRORS} YAML syntax errors"
    raise file.refuse(place, message)


class _Builder:
    """Builds nodes without recursion, counting what aliases would expand to."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._nodes = 0
        self._characters = 0
        self._open: list[tuple[_Collection, str | None, int, int]] = []
        self._last_entry = -1

    def entries(self, text: str) -> Iterator[Node]:
        stack = self._open
        stack.clear()
        next_event = Loader(text).get_event
        children: list[Node] = []
        while (kind := type(event := next_event())) is not yaml.StreamEndEvent:
            if kind is yaml.ScalarEvent:
                # Most events come this way, so it calls as little as it can.
                node = Node(event.start_mark, event.value)
                self._nodes += 1
                self._characters += len(event.value)
                if event.anchor:
                    self._anchors[event.anchor] = node, 1, len(event.value)
                if event.tag or self._nodes > limits.NODES:
                    self._check(node, event.tag)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                children = self._start(event)
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                node = self._end(is_mapping=kind is yaml.MappingEndEvent)
                if not stack:
                    continue
                children = stack[-1][0].items  # type: ignore[assignment]
            elif kind is yaml.AliasEvent:
                node = self._alias(event)
            else:
                continue
            if len(stack) > 1:
                children.append(node)
            elif stack:
                self._last_entry = max(self._last_entry, node.line)
                yield node
            elif node.text != "":
                raise self._file.refuse(node.place(self._file), _NOT_A_LIST)

    def place(self) -> Location:
        """The last place that is known to have been read."""
        if not self._open:
            return Location(self._file.name)
        node = self._open[-1][0]
        return (node.items or [node])[-1].place(self._file)

    def next_entry(self, failed_line: int) -> int | None:
        """The line on which the entry after the broken one starts."""
        if len(self._open) > 1:
            failed_line = self._open[1][0].line
        failed_line = max(failed_line, self._last_entry)
        dash = re.compile(r" *- +(&\S+ +)?\{? *(backward_)?op *:|-( |$)")
        lines = self._file.lines
        later = range(failed_line + 1, len(lines))
        return next((line for line in later if dash.match(lines[line])), None)

    def _start(self, event: Any) -> list[Node]:
        node, file = _Collection(event.start_mark), self._file
        if not self._open and type(event) is yaml.MappingStartEvent:
            raise file.refuse(node.place(file), _NOT_A_LIST)
        if len(self._open) == limits.NESTING:
            raise file.refuse(node.place(file), limits.TOO_DEEP)
        node.items, node.pairs = [], None
        self._open.append((node, event.anchor, self._nodes, self._characters))
        self._nodes += 1
        if event.tag or self._nodes > limits.NODES:
            self._check(node, event.tag)
        return node.items

    def _end(self, is_mapping: bool) -> Node:
        node, anchor, nodes, characters = self._open.pop()
        if is_mapping:
            items, node.items = node.items or [], None
            node.pairs = list(zip(items[::2], items[1::2], strict=True))
            if "<<" in [key.text for key, _ in node.pairs]:
                node.pairs = self._merge(node.pairs)
        if anchor:
            self._anchors[anchor] = (
                node,
                self._nodes - nodes,
                self._characters - characters,
            )
        return node

    def _merge(self, pairs: list[tuple[Node, Node]]) -> list[tuple[Node, Node]]:
        merged = [pair for pair in pairs if pair[0].text != "<<"]
        taken = {key.text for key, _ in merged}
        for key, value in (pair for pair in pairs if pair[0].text == "<<"):
            for other in [value] if value.items is None else value.items:
                if other.pairs is None:
                    self._file.error(key.place(self._file), "'<<' takes a mapping")
                new = [pair for pair in other.pairs or () if pair[0].text not in taken]
                taken.update(name.text for name, _ in new)
                merged += new
        return merged

    def _alias(self, event: Any) -> Node:
        here = Node(event.start_mark)
        if event.anchor not in self._anchors:
            hint = suggest(event.anchor, list(self._anchors)[-100:])
            problem = f"no anchor '&{event.anchor}' ends before this alias{hint}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        node, nodes, characters = self._anchors[event.anchor]
        self._nodes += nodes
        self._characters += characters
        self._check(here, None)
        return node

    def _check(self, node: Node, tag: str | None) -> None:
        file = self._file
        if tag not in _PLAIN_TAGS:
            file.error(node.place(file), f"YAML tags such as '{tag}' are not supported")
        if self._nodes > limits.NODES:
            limit = f"{limits.NODES:,} nodes"
        elif self._characters > limits.FILE_BYTES:
            limit = f"{limits.FILE_BYTES >> 20} MiB"
        else:
            return
        message = f"with aliases expanded, the file is over the limit of {limit}"
        raise file.refuse(node.place(file), message)
