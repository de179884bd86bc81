"""Generate, or with ``--check`` show what generating would change."""

from __future__ import annotations

import argparse

from ..config import Config
from ..diagnostics import printable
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


def run(args: argparse.Namespace, config: Config) -> int:
    # A template can include any file, and a check is asked for to have everything redone.
    is_plain = args.target == "python" and not (args.check or config.templates)
    last_run = LastRun(config, args.strict) if is_plain else None
    if last_run and last_run.still_holds():
        print(printable(f"{config.out} is up to date"))
        return 0
    from ..generation import generate  # importing it takes longer than all of the above

    return generate(args, config, last_run)
