"""``spmdgen diff BASE``: what a change does to sharding."""

from __future__ import annotations

import argparse
import json

from .. import terminal
from ..config import Config
from ..diagnostics import Diagnostics
from .review import report
from .review.changes import compare
from .review.snapshots import open_base
from .review.versions import base_version, working_version

JSON_KEYS = ("op", "change", "before", "after", "rule")
EXAMPLES = """\
examples:
  spmdgen diff HEAD                          what is not committed yet
  spmdgen diff origin/main --markdown        a comment for a pull request
  spmdgen diff ../release --fail-on-loss     against a folder with the same paths"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("base", metavar="BASE", help="a git revision or a folder")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print a list of objects")
    form.add_argument(
        "--markdown", action="store_true", help="print a pull-request comment"
    )
    parser.add_argument(
        "--fail-on-loss",
        action="store_true",
        help="exit with 1 if an op lost its rule, or was removed with it",
    )


def run(args: argparse.Namespace, config: Config) -> int:
    head, notes = working_version(config), Diagnostics()
    with open_base(args.base) as snapshot:
        base = base_version(snapshot, config, args, notes)
    changes = list(compare(base, head))
    terminal.print_diagnostics(notes.items, github=args.github)
    if args.json:
        objects = [{key: getattr(c, key) for key in JSON_KEYS} for c in changes]
        print(json.dumps(objects, indent=2))
    elif args.markdown:
        print(report.as_markdown(changes, args.base), end="")
    else:
        terminal.print_styled(report.as_text(changes))
    return int(args.fail_on_loss and any(change.is_loss for change in changes))
