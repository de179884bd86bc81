"""Say in a user's words why a file is not valid YAML."""

from __future__ import annotations

import re

import yaml

from ..model import Location
from . import limits
from .source import UNREADABLE, File

_CONFLICT_MARKER = re.compile(r"\n(?:<{7}|\|{7}|={7}|>{7})(?!\S)")


def without_conflicts(file: File) -> str:
    """Report merge conflicts, and keep one side of each to look for other mistakes."""
    if not _CONFLICT_MARKER.search("\n" + file.text):
        return file.text
    kept, inside, theirs = [], False, False
    for number, line in enumerate(file.lines, 1):
        if not _CONFLICT_MARKER.match("\n" + line):
            kept.append("" if theirs else line)
            continue
        if line[0] == "<" or not inside:
            message = "merge conflict marker: resolve the conflict"
            file.error(Location(file.name, number), message)
        inside, theirs = line[0] != ">", line[0] in "|="
        kept.append("")
    return "\n".join(kept)


def report_syntax_error(file: File, error: yaml.MarkedYAMLError) -> Location:
    context, problem = error.context or "", error.problem or "bad syntax"
    # What was left open is the mistake; where the parser noticed is not.
    left_open = (
        re.search("flow [sm]|quoted|simple key", context) and "escape" not in problem
    )
    mark = error.context_mark if left_open else error.problem_mark
    place = Location(file.name, len(file.lines), len(file.lines[-1]) + 1)
    if mark is not None and mark.line < len(file.lines):
        place = Location(file.name, mark.line + 1, mark.column + 1)
    if "nesting depth" in problem:  # libyaml looks ahead, and may notice first
        raise file.refuse(place, limits.TOO_DEEP)
    problem = _cause(file.line_at(place) or "", context, problem)
    file.error(place, f"invalid YAML: {problem}")
    return place


def _cause(line: str, context: str, problem: str) -> str:
    """What the line shows, or else the parser's own words."""
    code = line.partition("#")[0]
    if odd := re.search(rf"^ *\t|[^\S \t]|[\u200b\ufeff{UNREADABLE}]", code):
        if odd[0][-1] == "\t":
            return "a tab in the indentation: use spaces"
        if odd[0] == UNREADABLE:
            return "a control character, or bytes that are not UTF-8"
        return f"the invisible character U+{ord(odd[0]):04X}: use plain spaces"
    if line.lstrip().startswith("```"):
        return "a Markdown fence: remove this line"
    if key := re.match(r" *(\w{1,40}) *(?:(:)[^\s:]|([=\uff1a]))", code):
        return f"write '{key[1]}: ', with " + (
            "a space after the ':'" if key[2] else f"':' in place of '{key[3]}'"
        )
    if "mapping values" in problem:
        return "unexpected ':': check the indentation, or quote a value that holds ': '"
    if "simple key" in context:
        return "expected 'key: value', or more indentation on a wrapped line"
    if "block" in context:
        return f"{problem}: check the indentation and the quotes"
    return f"{problem} {context}".rstrip()
