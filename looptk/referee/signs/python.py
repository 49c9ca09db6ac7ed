"""Signs in Python, by syntax tree and by token, so that prose about a shortcut is none."""

import io
import re
import tokenize
from collections.abc import Iterator

from looptk.referee.signs import python_awareness, python_equality
from looptk.referee.signs.sign import SUPPRESSION, Reading, Sign
from looptk.referee.syntax import python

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


def read(source: str) -> Reading:
    tree, is_whole = python.parse(source)
    signs = [*python_equality.signs(tree), *python_awareness.signs(tree)]
    try:
        signs += list(_suppressions(source))
    except (SyntaxError, tokenize.TokenError):
        for number, line in enumerate(source.splitlines(), 1):
            signs += _directives(line, number)
    return Reading(signs, is_whole)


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
