"""Where a project's files are: flags, then ``[tool.spmdgen]``, then the defaults."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from .diagnostics import Diagnostics, InputError, suggest
from .model import Location

PYPROJECT = "pyproject.toml"
DEFAULT_RULES = Path("rules")

_FILE_LISTS = {
    "ops": "forward ops (default: ops.yaml); with this flag only named files are read",
    "backward": "backward ops (default: backward.yaml, if present)",
}
_FOLDERS = {
    "rules": "your bodies and samples (default: rules/, if present)",
    "out": "the output folder (default: generated/)",
    "templates": "templates that replace the shipped ones of the same name",
}
_PATHS = (*_FOLDERS, "baseline")
_KEYS = (*_FILE_LISTS, *_PATHS, "catalogue")
PATH_FLAGS = tuple(f"--{key}" for key in (*_FILE_LISTS, *_PATHS))


@dataclass(frozen=True, slots=True)
class Config:
    """Paths as the user gave them, so relative to the working folder."""

    ops: tuple[Path, ...]
    backward: tuple[Path, ...] = ()
    rules: Path | None = None
    out: Path = Path("generated")
    templates: Path | None = None
    catalogue: bool = False
    baseline: Path | None = None

    def op_files(self) -> list[tuple[Path, Literal["forward", "backward"]]]:
        """Each file once: ``--ops *.yaml`` also takes in the backward files."""
        backward = {os.path.abspath(path) for path in self.backward}
        files = {os.path.abspath(path): path for path in (*self.ops, *self.backward)}
        return [
            (path, "backward" if absolute in backward else "forward")
            for absolute, path in files.items()
        ]


DEFAULTS = Config((Path("ops.yaml"),), (Path("backward.yaml"),), DEFAULT_RULES)


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        f"the project (also keys of [tool.spmdgen] in {PYPROJECT})"
    )
    for key, text in _FILE_LISTS.items():
        group.add_argument(
            f"--{key}",
            nargs="+",
            action="extend",
            type=_path,
            metavar="FILE",
            help=text,
        )
    for key, text in _FOLDERS.items():
        group.add_argument(f"--{key}", type=_path, metavar="DIR", help=text)
    group.add_argument(
        "--baseline",
        type=_path,
        metavar="FILE",
        help="lint's accepted findings; an op that it lists as missing-samples may go unverified",
    )
    group.add_argument(
        "--catalogue",
        action=argparse.BooleanOptionalAction,
        help="an op with no rule, or no body, takes the catalogue's for the op of its name",
    )


def given_flags(args: argparse.Namespace) -> list[str]:
    """The flags with which another command would read the same project."""
    words = []
    for key in ("ops", "backward", "rules", "templates", "baseline"):
        if value := getattr(args, key):
            words += [f"--{key}", *map(str, value if key in _FILE_LISTS else [value])]
    if args.catalogue is not None:
        words.append("--catalogue" if args.catalogue else "--no-catalogue")
    return words


def load_config(args: argparse.Namespace) -> Config:
    """The configuration of the project in the working folder."""
    settings = _read_pyproject()
    if args.ops:
        settings["backward"] = ()
    for key in _KEYS:
        if (value := getattr(args, key)) is not None:
            settings[key] = tuple(value) if key in _FILE_LISTS else value
    return replace(_defaults_that_exist(), **settings)


def names_ops(args: argparse.Namespace, config: Config) -> bool:
    """Whether there is a project here, for commands that can also do without."""
    return bool(args.ops) or config.ops != DEFAULTS.ops or config.ops[0].exists()


def parse_settings(data: bytes, name: str = PYPROJECT) -> dict[str, Any]:
    """The fields of Config that the text of a pyproject.toml sets."""
    encoding = json.detect_encoding(data)
    if "spmdgen" not in data.decode(encoding, "replace"):
        return {}
    if not encoding.startswith("utf-8"):
        message = (
            f"this file is saved as {encoding[:6].upper()}, but TOML must be UTF-8"
        )
        raise InputError.at(Location(name), f"{message}: save it again")
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        text = data.decode("utf-8-sig")
        tools = tomllib.loads(text).get("tool", {})
    except (ValueError, RecursionError) as error:
        at = re.search(r"line (\d+), column (\d+)", str(error))
        place = Location(name, int(at[1]), int(at[2])) if at else Location(name)
        raise InputError.at(place, f"not valid TOML: {error}") from None
    table = tools.get("spmdgen", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise InputError.at(Location(name), "tool.spmdgen must be a table")

    diagnostics = Diagnostics()
    settings: dict[str, Any] = {}
    for key, value in table.items():
        try:
            settings[key] = _setting(key, value)
        except argparse.ArgumentTypeError as error:
            place = Location(name, _line_of(key, text))
            diagnostics.error(place, f"'{key}' in [tool.spmdgen]: {error}")
    if diagnostics.failed:
        raise InputError(diagnostics.items)
    return settings


def _defaults_that_exist() -> Config:
    backward = tuple(filter(Path.exists, DEFAULTS.backward))
    rules = DEFAULT_RULES if DEFAULT_RULES.is_dir() else None
    return replace(DEFAULTS, backward=backward, rules=rules)


def _read_pyproject() -> dict[str, Any]:
    try:
        return parse_settings(Path(PYPROJECT).read_bytes())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError.at(
            Location(PYPROJECT), f"cannot read: {error.strerror}"
        ) from None


def _setting(key: str, value: object) -> Path | tuple[Path, ...] | bool:
    if key == "catalogue":
        if not isinstance(value, bool):
            raise argparse.ArgumentTypeError(f"expected true or false, not {value!r}")
        return value
    if key in _PATHS:
        return _path(value)
    if key == "ops" and value == []:
        raise argparse.ArgumentTypeError("expected at least one file")
    if key in _FILE_LISTS:
        return tuple(map(_path, value if isinstance(value, list) else [value]))
    hint = suggest(key, _KEYS) or f" (the keys are {', '.join(_KEYS)})"
    raise argparse.ArgumentTypeError(f"unknown key{hint}")


def _path(value: object) -> Path:
    if not isinstance(value, str) or not value or "\0" in value:
        raise argparse.ArgumentTypeError(f"expected a path, not {value!r}")
    return Path(value)


def _line_of(key: str, text: str) -> int:
    """tomllib keeps no places, so look for the key after the table's heading."""
    start = max(text.find("[tool.spmdgen]"), 0)
    line = re.compile(rf"^[ \t\"']*(spmdgen\.)?{re.escape(key)}\b", re.MULTILINE)
    found = line.search(text, start)
    return text.count("\n", 0, found.start() if found else start) + 1
