from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Any

from looptk.cli.console import Console
from looptk.cli.options import add_common_flags
from looptk.commands import followups
from looptk.state.followups import SEVERITIES, Followup
from looptk.text import one_line


def arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, summary: str) -> ArgumentParser:
        each = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_common_flags(each, default=SUPPRESS)  # so as not to undo one given before the action
        return each

    add = action("add", "record deferred work")
    add.add_argument("title")
    add.add_argument(
        "--severity",
        type=str.upper,
        choices=SEVERITIES,
        default="P2",
        help="P0 and P1 stop the loop",
    )
    add.add_argument("--source", default="", help="where it came from")
    add.add_argument("--why", default="", help="why it is deferred")
    add.add_argument(
        "--resolves-when", default="", metavar="TEXT", help="such as: REQ-4 is complete"
    )
    add.add_argument("--notes", default="", help="anything else")

    listing = action("list", "the open items")
    listing.add_argument("--all", action="store_true", help="the resolved ones too")

    resolve = action("resolve", "move an item under Resolved")
    resolve.add_argument("item", metavar="F<N>")
    resolve.add_argument("--commit", help="the commit that resolves it (default: trunk's tip)")
    resolve.add_argument("--note", default="", help="how it was resolved")

    promote = action("promote", "turn an item into a row")
    promote.add_argument("item", metavar="F<N>")
    promote.add_argument("--id", help="the row's id (default: REQ-F<N>)")
    promote.add_argument("--milestone", help="the row's milestone (default: the open one)")


def run(options: Namespace, console: Console) -> int:
    actions = {"add": _add, "list": _list, "resolve": _resolve, "promote": _promote}
    actions[options.action](options, console)
    return 0


def _add(options: Namespace, console: Console) -> None:
    item = Followup(
        title=options.title,
        severity=options.severity,
        source=options.source,
        why=options.why,
        resolves_when=options.resolves_when,
        notes=options.notes,
    )
    facts = followups.add(console.project(), item)
    if facts["added"]:
        console.result(facts, f"Added {facts['id']} ({facts['severity']}).")
    else:
        console.result(facts, f"{facts['id']} says that already.")


def _list(options: Namespace, console: Console) -> None:
    facts = followups.listing(console.project(), options.all)
    console.result(facts, "\n".join(map(_line, facts["followups"])) or "No followup is open.")


def _line(item: dict[str, Any]) -> str:
    line = f"{item['id']:<4} {item['severity']:<2}  {item['title']}"
    if item["met"]:
        line += f"  [met: {item['resolves_when']}]"
    if not item["open"]:
        return f"{line}  [resolved]"
    return f"{line}\n         {one_line(item['command'])}"


def _resolve(options: Namespace, console: Console) -> None:
    facts = followups.resolve(console.project(), options.item, options.commit, options.note)
    console.result(facts, f"Resolved {facts['id']}, by commit {facts['resolved_by'][:12]}.")


def _promote(options: Namespace, console: Console) -> None:
    project = console.project()
    facts = followups.promote(project, options.item, options.id, options.milestone)
    advice = f"Name its test in {project.places.requirements}."
    console.result(facts, f"{facts['id']} is now the row {facts['row']}. {advice}")
