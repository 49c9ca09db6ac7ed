from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Any

from looptk.cli.console import Console
from looptk.commands import followups as followup_actions
from looptk.state.followups import SEVERITIES, Followup


def arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, summary: str) -> ArgumentParser:
        each = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        each.add_argument(
            "--json", action="store_true", default=SUPPRESS, help="print one JSON object on stdout"
        )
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
    action("list", "the open items").add_argument(
        "--all", action="store_true", help="the resolved ones too"
    )
    resolve = action("resolve", "move an item under Resolved")
    resolve.add_argument("item", metavar="F<N>")
    resolve.add_argument("--commit", help="the commit that resolves it (default: trunk's tip)")
    resolve.add_argument("--note", default="", help="how it was resolved")
    promote = action("promote", "turn an item into a row")
    promote.add_argument("item", metavar="F<N>")
    promote.add_argument("--id", help="the row's id (default: REQ-F<N>)")
    promote.add_argument("--milestone", help="the row's milestone (default: the open one)")


def _line(item: dict[str, Any]) -> str:
    mark = (
        f"  [met: {item['resolves_when']}]"
        if item["met"]
        else ""
        if item["open"]
        else "  [resolved]"
    )
    return f"{item['id']:<4} {item['severity']:<2}  {item['title']}{mark}"


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    if options.action == "add":
        item = Followup(
            options.title,
            options.severity,
            options.source,
            options.why,
            options.resolves_when,
            options.notes,
        )
        facts = followup_actions.add(project, item)
        text = (
            f"Added {facts['id']} ({facts['severity']})."
            if facts["added"]
            else f"{facts['id']} says that already."
        )
    elif options.action == "list":
        facts = followup_actions.listing(project, options.all)
        text = "\n".join(map(_line, facts["followups"])) or "No followup is open."
    elif options.action == "resolve":
        facts = followup_actions.resolve(project, options.item, options.commit, options.note)
        text = f"Resolved {facts['id']}, by commit {facts['resolved_by'][:12]}."
    else:
        facts = followup_actions.promote(project, options.item, options.id, options.milestone)
        text = f"{facts['id']} is now the row {facts['row']}. Name its test in {project.places.requirements}."
    console.result(facts, text)
    return 0
