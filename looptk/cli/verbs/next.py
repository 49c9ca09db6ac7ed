from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.commands import claims
from looptk.text import listed, one_line


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="list every ready task, in order")


def run(options: Namespace, console: Console) -> int:
    answer = claims.next_task(console.project(), options.all)
    if answer["id"] is None:
        console.result(answer, answer["why"])
        return 1
    tasks = answer.get("ready", [answer])
    lines = [f"{one_line(task['id'])}  {one_line(task['text'], 200)}" for task in tasks]
    if "set_aside" in answer and not console.as_json:
        console.tell(one_line(f"Set aside, and not handed out: {listed(answer['set_aside'])}"))
    console.result(answer, "\n".join(lines))
    return 0
