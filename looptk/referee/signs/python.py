"""Signs in Python, by syntax tree and by token, so that prose about a shortcut is none."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator

from looptk.referee.signs import python_awareness, python_equality
from looptk.referee.signs.sign import SUPPRESSION, Sign

_DIRECTIVE = r"""(?ix)
    \# \s*
    (?: (?:(?:ruff|flake8)\s*:\s*)? noqa (?= \s*(?:$|[:\#]) | \s+[A-Z]+\d | \s+- )
      | (?:type|pyright|ty|pyrefly) \s*:\s* ignore
      | ruff    \s*:\s* (?:disable|ignore|file-ignore)
      | pylint  \s*:\s* (?:disable|skip-file)
      | mypy    \s*:\s* (?:ignore|disable|allow|no-)
      | pyright \s*:\s* (?:basic|report)
      | nosec\b
      | nosemgrep
      | pragma  \s*:\s* no[ ](?:cover|branch)
      | fmt     \s*:\s* (?:off|skip)
      | isort   \s*:\s* (?:skip|off)
    )
    [^\#]*
"""


def signs(source: str) -> list[Sign]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        return [
            *_suppressions(source),
            *python_equality.signs(tree),
            *python_awareness.signs(tree),
        ]
    except (SyntaxError, ValueError, RecursionError, tokenize.TokenError):
        # Newer syntax than this interpreter's, or none that will run: comments can still be read.
        return [
            sign
            for number, line in enumerate(source.splitlines(), 1)
            for sign in _directives(line, number)
        ]


def _suppressions(source: str) -> Iterator[Sign]:
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        line = token.start[0]
        if token.type == tokenize.COMMENT:
            yield from _directives(token.string, line)
        elif token.type == tokenize.NAME and token.string == "no_type_check":
            if token.line.lstrip().startswith("@"):
                yield Sign(SUPPRESSION, "@no_type_check", line)


def _directives(comment: str, line: int) -> Iterator[Sign]:
    for found in re.finditer(_DIRECTIVE, comment):
        yield Sign(SUPPRESSION, " ".join(found[0].lstrip("#").split()), line)
