"""The table of verbs.

Each is a module in `verbs/` with `arguments` and `run`, which is imported only when it is called.
"""

import argparse
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from looptk.cli.options import add_common_flags
from looptk.errors import LooptkError

VERBS = {
    "init": "set this repository up; overwrites nothing",
    "doctor": "check the set-up, and say how to fix what is wrong",
    "demo": "run the real loop on a small project in a temp folder",
    "add": "make a row of a sentence, or with --split several of a larger goal",
    "run": "work through the backlog, until a stop",
    "daemon": "run again whenever files change; stays in the foreground",
    "stop": "cancel the run from another terminal; its work is kept",
    "resume": "clear a stop, unpark tasks and cross a milestone's boundary",
    "status": "progress, claims, what is ready and what needs you",
    "dashboard": "watch the lanes, their output and the cost, live",
    "next": "the next ready task",
    "claim": "claim a task and make its worktree",
    "draft": "have the architect write a task's phase document",
    "dispatch": "make one attempt with the coder, and check it",
    "review": "have the reviewer judge a task's work",
    "escalate": "have the architect decide how a failed task goes on",
    "check": "run the guard and the linked test on a task's work; writes nothing",
    "verify": "land a task's work through every gate, or test trunk and correct the CSV",
    "guard": "judge what is staged, or a range of commits, as the hooks do",
    "release": "give a claim up; unlanded work is kept",
    "import": "make rows from the backlog that you already have",
    "followup": "add, list, resolve or promote deferred work",
    "report": "the morning report: what needs you, what is doubted, what landed",
    "show": "one task's story: proof, doubts, attempts, diff, and what it waits for",
    "approve": "let through what a task is parked for",
    "retry": "give a task fresh attempts, with a note for its agents",
    "skip": "set a row aside, until it is retried",
    "undo": "revert a task's landing, and set its row aside",
    "mcp": "serve next, claim, check, verify, release, status and followup to an agent, on stdio",
    "log": "what a task's agent printed",
    "completion": "print the completion script for bash, zsh or fish",
    "uninstall": "take looptk out of this repository; the three files and unlanded work stay",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LooptkError(f"{message}. See: {self.prog} --help")


def parser_for(verb: str) -> argparse.ArgumentParser:
    parser = _Parser(prog=f"looptk {verb}", description=VERBS[verb], allow_abbrev=False)
    module_for(verb).arguments(parser)
    add_common_flags(parser)
    return parser


def module_for(verb: str) -> ModuleType:
    name = "import_" if verb == "import" else verb
    return import_module(f"looptk.cli.verbs.{name}")
