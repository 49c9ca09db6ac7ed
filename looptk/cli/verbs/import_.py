from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.commands import import_
from looptk.state.phases import ROOT
from looptk.text import counted, listed


def arguments(parser: ArgumentParser) -> None:
    what = f"a milestone folder, a folder of them, or a Markdown checklist (default: {ROOT})"
    parser.add_argument("paths", nargs="*", metavar="PATH", help=what)


def run(options: Namespace, console: Console) -> int:
    facts = import_.run(console.project(), [console.cwd() / path for path in options.paths])
    added = counted(len(facts["added"]), "row")
    lines = [f"Added {added} to {facts['file']}; {len(facts['existing'])} already there."]
    if facts["linked"]:
        lines.append(f"Linked to its document: {listed(facts['linked'])}")
    lines += [f"Left out: {each}" for each in facts["skipped"]]
    lines += [f"Mismatch: {each}" for each in facts["mismatches"]]
    if facts["added"] or facts["linked"]:
        lines.append(f"Nothing is committed. Read {facts['file']}, then commit it.")
    console.result(facts, "\n".join(lines))
    return 0
