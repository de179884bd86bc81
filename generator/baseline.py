"""The findings that a project has accepted, so that only new ones fail."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from .diagnostics import InputError
from .files import reporting, write_all
from .model import Location

FORMAT = 1
_FORMAT_KEY = "spmdgen-baseline"


def key_of(code: str, name: str) -> str:
    """What a baseline records of a finding. It outlives a move or a rewording."""
    return f"{code} {name}"


def read_baseline(path: Path) -> set[str]:
    place = Location(str(path))
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        message = f"cannot read the baseline: {error.strerror}"
        raise InputError.at(place, message) from None
    except json.JSONDecodeError as error:
        place = Location(str(path), error.lineno, error.colno)
        raise InputError.at(place, f"not a lint baseline: {error.msg}") from None
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or _FORMAT_KEY not in content:
        raise InputError.at(
            place, f"not a lint baseline: it has no '{_FORMAT_KEY}' key"
        )
    if content[_FORMAT_KEY] != FORMAT:
        message = f"this baseline has format {content[_FORMAT_KEY]!r}"
        raise InputError.at(place, f"{message}, and this spmdgen reads format {FORMAT}")
    keys = content.get("findings")
    if not isinstance(keys, list) or not all(isinstance(key, str) for key in keys):
        raise InputError.at(place, "'findings' must be a list of strings")
    return set(keys)


def write_baseline(path: Path, keys: Iterable[str]) -> None:
    """Write a sorted line for each finding. A file that is no baseline is never replaced."""
    text = json.dumps({_FORMAT_KEY: FORMAT, "findings": sorted(keys)}, indent=2) + "\n"
    with reporting("write", path):
        path.parent.stat()  # a folder that does not exist is more likely a slip than wanted
        if path.exists() and not _is_replaceable(path):
            message = "this is not a lint baseline, so it is not replaced"
            raise InputError.at(Location(str(path)), message)
    write_all({path: text.encode()})


def _is_replaceable(path: Path) -> bool:
    """A baseline is known by its key alone, so recording again settles a merge conflict."""
    if not path.is_file():
        return False
    start = path.read_bytes()[:200]
    return not start or f'"{_FORMAT_KEY}"'.encode() in start
