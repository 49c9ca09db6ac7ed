from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.commands import import_ as importing
from looptk.state.phases import ROOT
from looptk.text import counted, listed


def arguments(parser: ArgumentParser) -> None:
    what = f"a milestone folder, a folder of them, or a Markdown checklist (default: {ROOT})"
    parser.add_argument("paths", nargs="*", metavar="PATH", help=what)


def run(options: Namespace, console: Console) -> int:
    facts = importing.run(console.project(), [console.cwd() / path for path in options.paths])
    lines = [
        f"Added {counted(len(facts['added']), 'row')} to {facts['file']}; {len(facts['existing'])} already there."
    ]
    lines += [f"Linked to its document: {listed(facts['linked'])}"] if facts["linked"] else []
    lines += [f"Left out: {each}" for each in facts["skipped"]]
    lines += [f"Mismatch: {each}" for each in facts["mismatches"]]
    lines += (
        [f"Nothing is committed. Read {facts['file']}, then commit it."]
        if facts["added"] or facts["linked"]
        else []
    )
    console.result(facts, "\n".join(lines))
    return 0
