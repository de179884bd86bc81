"""Generate, or with ``--check`` show what generating would change."""

from __future__ import annotations

import argparse

from ..config import Config
from ..diagnostics import InputError, printable
from ..last_run import LastRun


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing; show the difference and exit with 1 if there is one",
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="also fail on a body that is missing, a placeholder or a misfit, and on a"
        " gradient with no rule or no forward op",
    )
    parser.add_argument(
        "--target",
        choices=("python", "paddle-cpp"),
        default="python",
        help="default: python",
    )
    group = parser.add_argument_group("for --target paddle-cpp")
    group.add_argument(
        "--only",
        nargs="+",
        action="extend",
        metavar="OP",
        help="write these ops and their gradients (default: all)",
    )
    group.add_argument(
        "--bodies",
        type=_package,
        metavar="PACKAGE",
        help="also define each function as a stub that asks this generated package, or"
        " spmd for the catalogue, and write each op's test",
    )


def _package(text: str) -> str:
    if not all(part.isidentifier() for part in text.split(".")):
        raise argparse.ArgumentTypeError(
            f"expected the name by which Python imports the package, not {text!r}"
        )
    return text


def run(args: argparse.Namespace, config: Config) -> int:
    if args.target == "python" and (args.only or args.bodies):
        flag = "--only" if args.only else "--bodies"
        raise InputError.at(None, f"{flag} needs --target paddle-cpp")
    # A template can include any file, and a check is asked for to have everything redone.
    is_plain = args.target == "python" and not (args.check or config.templates)
    last_run = LastRun(config, args.strict) if is_plain else None
    if last_run and last_run.still_holds():
        print(printable(f"{config.out} is up to date"))
        return 0
    from ..generation import generate  # importing it takes longer than all of the above

    return generate(args, config, last_run)
