import dataclasses
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

from looptk.cli import progress
from looptk.cli.console import Console
from looptk.commands import adding, splitting
from looptk.commands.adding import Options, Wanted
from looptk.errors import LooptkError, Refusal
from looptk.project.project import Project
from looptk.state.requirements import ids_in
from looptk.text import argument, counted, listed, one_line

_PROOFS = {
    "test": "It will be proved by {test}.",
    "model-test": "A tester will first write the test that proves it.",
    "review": "No test is linked, so review alone will close it.",
    None: "No test is linked and review is off, so nothing can close it yet.",
}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="what is to be done, in a sentence")
    proof = parser.add_mutually_exclusive_group()
    proof.add_argument("--test", default="", metavar="LINK", help="its test, as path::name")
    proof.add_argument(
        "--tester", action=BooleanOptionalAction, help="have a tester write its test first"
    )
    parser.add_argument(
        "--after", action="append", default=[], metavar="ID", help="a row that it depends on"
    )
    parser.add_argument("--milestone", metavar="M", help="default: the open one")
    parser.add_argument(
        "--priority", default="", metavar="P", help="P0 to P3, or HIGH, MEDIUM, LOW"
    )
    parser.add_argument("--id", metavar="NEW", help="default: the next that is free")
    parser.add_argument(
        "--split",
        action="store_true",
        help="have the architect propose small rows for TEXT, which may name a document",
    )
    parser.add_argument("--yes", action="store_true", help="add the rows that --split last showed")


def run(options: Namespace, console: Console) -> int:
    project = console.project()
    if options.split and (options.test or options.id):
        raise LooptkError("--split makes several rows, so it takes neither --test nor --id.")
    if options.yes and not options.split:
        raise LooptkError("--yes goes with --split.")
    chosen = Options(
        test=options.test,
        after=ids_in(",".join(options.after)),
        milestone=options.milestone,
        priority=options.priority,
        tester=bool(options.tester),
        id=options.id,
    )
    adding.require_sound(project, chosen)
    if not options.split:
        wanted = [adding.sentence(options.text)]
    else:
        goal = splitting.goal_in(options.text, console.cwd())
        wanted = _seen_before(project, goal) if options.yes else _proposed(project, goal, console)
        if not options.yes and not console.ask(f"Add these {len(wanted)}?", default=False):
            facts = {"id": None, "ids": [], "proposed": list(map(_described, wanted))}
            console.result(facts, "Nothing was written. To add these rows, repeat with --yes.")
            return 1

    may_offer = adding.may_offer_a_tester(project, chosen)
    if may_offer and options.tester is None:
        agreed = console.ask("Have a tester write a test for it first?", default=False)
        chosen = dataclasses.replace(chosen, tester=agreed)
    facts = adding.add(project, wanted, chosen)
    if options.split:
        splitting.forget(project)
    console.result(facts, _text(facts, chosen, may_offer and not chosen.tester))
    return 0


def _seen_before(project: Project, goal: str) -> list[Wanted]:
    wanted = splitting.proposed(project, goal)
    if not wanted:
        raise Refusal("No rows have been shown for this goal. Run it without --yes first.")
    return wanted


def _proposed(project: Project, goal: str, console: Console) -> list[Wanted]:
    with progress.session(project, console) as session:
        wanted = splitting.propose(session, goal)
    console.tell(f"The architect proposes {counted(len(wanted), 'row')}:")
    for number, row in enumerate(map(_described, wanted), 1):
        after = f"  (after {listed(map(str, row['after']), 40)})" if row["after"] else ""
        console.tell(f"{number:>3}. {one_line(row['text'])}{after}")
        if row["notes"]:
            console.tell(f"     {one_line(row['notes'])}")
    return wanted


def _described(row: Wanted) -> dict[str, Any]:
    return {"text": row.text, "notes": row.notes, "after": [each + 1 for each in row.after]}


def _text(facts: dict[str, Any], chosen: Options, offers_a_tester: bool) -> str:
    proof = _PROOFS[facts["will_prove"]].format(test=chosen.test)
    are_several = len(facts["ids"]) > 1
    if are_several:
        proof = f"For each: {proof}"
    lines = [f"Added {listed(facts['ids'], 40)}. {proof}"]
    if offers_a_tester:
        command = f"looptk retry --tester {'ID' if are_several else argument(facts['id'])}"
        lines.append(f"To have a tester write a test for it first, run: {command}")
    return "\n".join(lines)
