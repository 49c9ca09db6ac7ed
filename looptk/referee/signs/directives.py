"""Comments that silence a checker, in languages whose comments start with `//` or `/*`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from looptk.referee.signs.sign import SUPPRESSION, Sign
from looptk.referee.syntax import trees

if TYPE_CHECKING:
    from tree_sitter import Node

_DIRECTIVE = r"""(?x)
    (?://|/\*) \s*
    (
        (?: eslint-disable
          | @ts-(?:ignore|nocheck|expect-error)
          | (?:biome|prettier|deno-lint)-ignore
          | (?:istanbul|c8|v8)[ ]ignore
          | nolint
          | lint:(?:file-)?ignore
          | \#nosec
          | NOLINT
          | NOSONAR
        )
        [^\n*]*
    )
"""


def in_comment(comment: str) -> str:
    """Return the directive with which a comment starts, or an empty string."""
    found = re.match(_DIRECTIVE, comment)
    return " ".join(found[1].split()) if found else ""


def in_tree(root: Node) -> Iterator[Sign]:
    for comment in trees.comments(root):
        directive = in_comment(trees.text(comment))
        if directive:
            yield Sign(SUPPRESSION, directive, trees.line(comment))
