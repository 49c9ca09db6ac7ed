from argparse import ArgumentParser, Namespace
from typing import Any

from looptk.cli.console import Console
from looptk.commands.importing import issues, merging
from looptk.errors import LooptkError
from looptk.text import counted, listed, one_line


def arguments(parser: ArgumentParser) -> None:
    what = "a backlog's file or folder (default: those in their usual places), or `github`"
    parser.add_argument("paths", nargs="*", metavar="PATH", help=what)
    parser.add_argument("--label", metavar="NAME", help="with `github`: take the issues with this")
    parser.add_argument("--dry-run", action="store_true", help="say what would be added")


def run(options: Namespace, console: Console) -> int:
    paths = [console.cwd() / path for path in options.paths]
    if options.paths == [issues.SOURCE] and (options.label or not paths[0].exists()):
        facts = issues.run(console.project(), options.label, options.dry_run)
    elif options.label:
        raise LooptkError("Only issues have labels. Run: looptk import github --label NAME")
    else:
        facts = merging.run(console.project(), paths, options.dry_run)
    console.result(facts, "\n".join(map(one_line, _lines(facts))))
    return 0


def _lines(facts: dict[str, Any]) -> list[str]:
    lines = [
        f"{each['path']}: {counted(each['items'], 'item')} ({each['format']})"
        for each in facts["sources"]
    ]
    lines += [f"Left out: {each}" for each in facts["skipped"]]
    lines += [f"Set aside: {each['id']} ({each['why']})" for each in facts["set_aside"]]
    lines += [f"Mismatch: {each}" for each in facts["mismatches"]]
    if facts["linked"]:
        lines.append(f"Linked to its document: {listed(facts['linked'])}")
    added = "to add" if facts["dry_run"] else "added"
    lines.append(
        f"Read {counted(facts['read'], 'item')}: {len(facts['added'])} {added} to {facts['file']}, "
        f"{len(facts['existing'])} already there, {len(facts['skipped'])} left out."
    )
    if facts["dry_run"]:
        lines.append("Nothing was written.")
    elif facts["added"] or facts["linked"] or facts["set_aside"]:
        lines.append(f"Nothing is committed. Read {facts['file']}, then commit it.")
    return lines
