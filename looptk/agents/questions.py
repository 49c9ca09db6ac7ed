"""What an agent asks in plain words."""

import re

_LONGEST = 4000
_MOST_LINES = 12
_FENCED_CODE = r"(?s)```.*?(?:```|\Z)"
_INLINE_CODE = r"`[^`]*`"
_QUESTION_MARK = r"""(?x)
    (?<= [^\s(?] ) \?+ [*_)"']* (?= $ | \s+ [^\sa-z] ) (?! \s \(Y\)es )   # aider answers its own
  | (?<= \w \s ) \? $                                                     # as in French
  | [\uff1f\u061f]
"""
_OFFERS_MORE = r"""(?ix)
    \b (?: would [ ] you [ ] like | (?: do [ ] you [ ] )? want ) [ ] me [ ] to \b
    (?! .* \b or \b )                                                      # that is a choice
  | \b anything [ ] else \b | \b shall [ ] I [ ] also \b
"""


def at_end_of(message: str) -> str:
    """Return the end of a message from the first of its last lines that asks something."""
    prose = re.sub(_FENCED_CODE, "", message)[-_LONGEST:]
    lines = [line.strip() for line in prose.splitlines() if line.strip()]
    last = [line for line in lines[-_MOST_LINES:] if not line.startswith("{")]
    for position, line in enumerate(last):
        if _asked_in(line):
            return "\n".join(last[position:])
    return ""


def only_offers_more(question: str) -> bool:
    """Return whether a question is the courtesy with which models end finished work."""
    asked = [each for line in question.splitlines() for each in _asked_in(line)]
    return all(re.search(_OFFERS_MORE, each) for each in asked)


def still_open(earlier: str, latest: str) -> str:
    """Return what to show a person of two attempts' questions. An offer lapses with its attempt."""
    if only_offers_more(earlier):
        return latest
    if only_offers_more(latest) or latest in earlier:
        return earlier
    return f"{earlier}\n{latest}"


def _asked_in(line: str) -> list[str]:
    """Return the words before each question mark."""
    *asked, _ = re.split(_QUESTION_MARK, re.sub(_INLINE_CODE, "code", line))
    return asked
