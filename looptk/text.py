"""Keeps other people's text inert: in a path, a ref, a line of Markdown or a terminal."""

import re
from collections.abc import Iterable

_ESCAPE_SEQUENCE = r"""(?x)
    \x1b \[ [0-?]* [ -/]* [@-~]                    # colours and moves of the cursor
    | \x1b \] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )   # window titles and links
"""
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_CARRIAGE_RETURN = r"\r\n?"
_UNSAFE_IN_A_SLUG = r"""(?x)
    [^A-Za-z0-9_.-]
    | \A [-._]                     # would read as an option, or hide a file
    | \. (?= \. | lock\Z | \Z )    # git refuses these in a ref
"""
_LONGEST_SLUG = 120


def slug(name: str) -> str:
    """Spell `name` as one safe component of a path or ref. Usual ids come back unchanged."""
    spelled = re.sub(_UNSAFE_IN_A_SLUG, _percent_encoded, name)
    if len(spelled) > _LONGEST_SLUG:
        return f"{spelled[:80]}={digest(name)}"
    return spelled


def _percent_encoded(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in to_bytes(found[0]))


def digest(*parts: object) -> str:
    """Return a short hash of the parts, as `repr` spells them."""
    import hashlib

    return hashlib.sha256(to_bytes(repr(parts))).hexdigest()[:20]


def to_bytes(text: str) -> bytes:
    """Encode as UTF-8, with a backslash escape for what that cannot hold."""
    return text.encode("utf-8", "backslashreplace")


def printable(text: str) -> str:
    """Drop terminal escape sequences and replace control characters; line breaks and tabs stay."""
    text = re.sub(_CARRIAGE_RETURN, "\n", text)
    text = re.sub(_ESCAPE_SEQUENCE, "", text)
    return re.sub(_UNPRINTABLE, "\ufffd", text)


def one_line(text: str, width: int = 0) -> str:
    """Return the text on one printable line, cut to any `width`, between words if possible."""
    line = printable(" ".join(text.split()))
    if not width or len(line) <= width:
        return line
    head = line[: width - 1]
    if " " in head[width // 2 :]:
        head = head.rpartition(" ")[0]
    return head + "…"


def clip(text: str, size: int) -> str:
    """Keep the start and the end of a long text, which is where tools say what matters."""
    if len(text) <= size:
        return text
    head_size = size // 3
    tail_size = size - head_size
    left_out = len(text) - size
    return f"{text[:head_size]}\n[… {left_out} characters left out …]\n{text[-tail_size:]}"


def listed(names: Iterable[str], most: int = 5) -> str:
    """Join the first names with commas, and say how many more there are."""
    names = list(names)
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most} more"
    return shown


def counted(number: int, noun: str) -> str:
    """Return `1 task` or `2 tasks`."""
    if number == 1:
        return f"{number} {noun}"
    return f"{number} {noun}s"


def duration(seconds: float) -> str:
    """Return `40 s`, `12 min` or `3 h 5 min`."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers the nearest choice, if any is near."""
    import difflib

    by_lower_case = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    if not near:
        return ""
    return f" Did you mean {by_lower_case[near[0]]}?"


def argument(text: str) -> str:
    """Spell an id for a command that a person will paste into a shell."""
    import shlex

    quoted = shlex.quote(text)
    if text.startswith("-"):
        return f"-- {quoted}"
    return quoted
