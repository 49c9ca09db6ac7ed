from argparse import ArgumentParser, Namespace

from looptk.cli.console import Console
from looptk.commands import claims as answers
from looptk.text import one_line


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="list every ready task, in order")


def run(options: Namespace, console: Console) -> int:
    answer = answers.next_task(console.project(), options.all)
    if answer["id"] is None:
        console.result(answer, answer["why"])
        return 1
    tasks = answer.get("ready", [answer])
    console.result(
        answer,
        "\n".join(f"{one_line(task['id'])}  {one_line(task['text'], 200)}" for task in tasks),
    )
    return 0
