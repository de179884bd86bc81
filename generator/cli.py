"""The command line: find the command, parse its flags, and report bad input."""

from __future__ import annotations

import argparse
import gc
import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module

from . import __version__, terminal
from .config import PATH_FLAGS, add_flags, load_config
from .diagnostics import InputError, nearest, printable, suggest

COMMANDS = {
    "generate": "write the stubs, the registry and the test skeletons (the default)",
    "list": "show every op and its coverage",
    "new": "start a body and its samples",
    "verify": "run rules against kernels",
    "audit": "run the installed Paddle's own C++ rules against kernels",
    "explain": "show one inference",
    "diff": "show what changed since a git revision or a folder",
    "lint": "report drift between ops, bodies and samples",
}

EXAMPLES = """\
examples:
  spmdgen                     generate from ops.yaml into generated/
  spmdgen --check             fail if generated/ is out of date
  spmdgen --ops a.yaml b.yaml --backward grads.yaml --out my_package/sharding
  spmdgen new roi_align       start rules/roi_align.py
  spmdgen verify roi_align    check the rule against its kernel
  spmdgen diff main           show what this branch does to sharding

Exit status: 0 on success, 1 on a finding, 2 on bad input or usage."""


def launch() -> int:
    """Run as a process of its own, where the garbage collector can be kept quiet.

    A run builds many objects that live to its end, and scanning them finds nothing.
    """
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()  # spares the scan at exit
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if sys.stdout is None:  # closed by the caller, who wants no results
        sys.stdout = io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        # Users' text must print under any locale.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except SystemExit as stop:  # how argparse ends --help and bad usage
        return stop.code if isinstance(stop.code, int) else 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        _discard_output()
        return 141
    except OSError as error:  # above all, results sent to a full disk
        _discard_output()
        file = printable(f": '{error.filename}'") if error.filename else ""
        print(f"spmdgen: error: {error.strerror or error}{file}", file=sys.stderr)
        return 2
    return status


def _discard_output() -> None:
    """Python flushes once more on exit, and would report the failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(argv: list[str]) -> int:
    name, flags = _split_command(argv)
    package = "commands" if name in (None, "generate", "list") else "tools"
    command = import_module(f".{package}.{name or 'generate'}", __package__)
    parser = _parser(name)
    command.configure(parser)
    args, unknown = parser.parse_known_intermixed_args(flags)
    if unknown:
        parser.error(printable(_describe_unknown(unknown[0], name, parser)))
    try:
        with _importing_from(os.getcwd()) if package == "tools" else nullcontext():
            status: int = command.run(args, load_config(args))
    except InputError as error:
        terminal.print_diagnostics(error.diagnostics, github=args.github)
        return 2
    return status


@contextmanager
def _importing_from(folder: str) -> Iterator[None]:
    """Put the folder on the path as ``python -m`` does, so users' code imports alike either way."""
    before = list(sys.path)
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        sys.path[:] = before


def _describe_unknown(
    word: str, command: str | None, parser: argparse.ArgumentParser
) -> str:
    if word.startswith("-"):
        flag, flags = word.partition("=")[0], re.findall(
            r"--[\w-]+", parser.format_help()
        )
        close = nearest(flag, set(flags) - {flag}, cutoff=0.75)
        hint = f"did you mean '{close}'?" if close else f"see `{parser.prog} --help`"
        return f"unknown flag '{flag}' ({hint})"
    if command:
        return f"unexpected argument '{word}'"
    hint = suggest(word, COMMANDS) or f" (the commands are {', '.join(COMMANDS)})"
    return f"unknown command '{word}'{hint}"


def _split_command(argv: list[str]) -> tuple[str | None, list[str]]:
    """Take the command out of the arguments, wherever among the flags it stands."""
    flag = None
    for position, word in enumerate(argv):
        flag = word if word.startswith("-") else flag
        is_value = position > 0 and argv[position - 1] in (*PATH_FLAGS, "--bodies")
        if word in COMMANDS and not is_value and flag != "--only":
            return word, argv[position + 1 :] + argv[:position]
    return None, argv


def _parser(command: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"spmdgen {command}" if command else "spmdgen",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        conflict_handler="resolve",
        allow_abbrev=False,
    )
    if command:
        parser.description = COMMANDS[command]
    else:
        table = "\n".join(f"  {name:10}{job}" for name, job in COMMANDS.items())
        parser.usage = "spmdgen [COMMAND] [options]"
        parser.description = (
            f"Generate SPMD rules from YAML op definitions.\n\ncommands:\n{table}"
        )
        parser.epilog = EXAMPLES
    parser.add_argument("--version", action="version", version=f"spmdgen {__version__}")
    parser.add_argument(
        "--github", action="store_true", help="print diagnostics as GitHub annotations"
    )
    add_flags(parser)
    return parser
