"""``spmdgen diff BASE``: what a change does to sharding."""

from __future__ import annotations

import argparse
import json

from ... import terminal
from ...config import Config
from ...diagnostics import Diagnostic, Diagnostics, listed
from . import report
from .changes import compare
from .renamed_ops import former_names
from .snapshots import open_base
from .strategies import with_strategies
from .versions import base_version, working_version

JSON_KEYS = ("op", "change", "before", "after", "rule")
EXAMPLES = """\
examples:
  spmdgen diff HEAD                          what is not committed yet
  spmdgen diff HEAD --strategies             and which placements it costs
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
        "--strategies",
        action="store_true",
        help="also compare what the rules answer; this runs both sides' bodies",
    )
    parser.add_argument(
        "--fail-on-loss",
        action="store_true",
        help="exit with 1 if an op lost its rule, its working body or a strategy, or was removed with its rule",
    )


def run(args: argparse.Namespace, config: Config) -> int:
    head, notes = working_version(config), Diagnostics()
    with open_base(args.base) as snapshot:
        base = base_version(snapshot, head, args, notes)
        former = former_names(base, head)
        changes = list(compare(base, head, former))
        if args.strategies:
            changes = with_strategies(changes, base, head, former, notes)
    terminal.print_diagnostics(notes.items, github=args.github)
    if args.json:
        keys = (*JSON_KEYS, "summary", "notations") if args.strategies else JSON_KEYS
        objects = [{key: getattr(c, key) for key in keys} for c in changes]
        print(json.dumps(objects, indent=2))
    elif args.markdown:
        remarks = [note.message for note in notes.items] if args.strategies else []
        print(report.as_markdown(changes, args.base, remarks), end="")
    else:
        terminal.print_styled(report.as_text(changes))
    losers = list(dict.fromkeys(change.op for change in changes if change.is_loss))
    if not (args.fail_on_loss and losers):
        return 0
    message = (
        f"{listed(losers)} lost a rule, a working body or a strategy: restore it,"
        " or if the loss is meant, accept this change without --fail-on-loss"
    )
    terminal.print_diagnostics([Diagnostic("error", None, message)], args.github)
    return 1
