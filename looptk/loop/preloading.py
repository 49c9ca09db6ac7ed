"""Loads what the first task will need, while trunk is being tested.

All of it is loaded on first use anyway. It takes about as long as a tiny suite does.
"""

import importlib

from looptk import resources

_MODULES = (
    "looptk.pipeline.iteration",
    "looptk.pipeline.merge_queue",
    "looptk.pipeline.stages.land",
    "looptk.referee.checks.sequence",
    "looptk.referee.runners.compiled",
    "pathspec",
    "tree_sitter",
)
_THE_CODERS_TEMPLATES = ("coder.md", "task", "failure", "reply", "blocked")


def load() -> None:
    for module in _MODULES:
        importlib.import_module(module)
    for name in _THE_CODERS_TEMPLATES:
        resources.compile_ahead(f"prompts/{name}.j2")
