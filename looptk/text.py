"""Keeps other people's text inert: in a path, a ref, a line of Markdown or a terminal."""

import codecs
import re
from collections.abc import Iterable

_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LONGEST_SLUG = 120


def slug(name: str) -> str:
    """Spell `name` so that it is one safe component of a path or ref. Usual ids come back unchanged."""
    unsafe = r"[^A-Za-z0-9_.-]|\A[-._]|\.(?=\.|lock\Z|\Z)"
    spelled = re.sub(
        unsafe, lambda found: "".join(f"%{byte:02X}" for byte in to_bytes(found[0])), name
    )
    if len(spelled) > _LONGEST_SLUG:
        return f"{spelled[:80]}={digest(name)}"
    return spelled


def digest(*parts: object) -> str:
    import hashlib

    return hashlib.sha256(to_bytes(repr(parts))).hexdigest()[:20]


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def printable(text: str) -> str:
    """Drop terminal escape sequences and replace control characters; line breaks and tabs stay."""
    return re.sub(
        _UNPRINTABLE, "\ufffd", re.sub(_ESCAPE_SEQUENCE, "", re.sub(r"\r\n?", "\n", text))
    )


def one_line(text: str, width: int = 0) -> str:
    line = printable(" ".join(text.split()))
    if not width or len(line) <= width:
        return line
    head = line[: width - 1]
    return (head.rpartition(" ")[0] if " " in head[width // 2 :] else head) + "…"


def clip(text: str, size: int) -> str:
    """Keep the start and the end of a long text, which is where tools say what matters."""
    if len(text) <= size:
        return text
    return f"{text[: size // 3]}\n[… {len(text) - size} characters left out …]\n{text[-(size - size // 3) :]}"


def listed(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest choice; empty if none is near."""
    import difflib

    by_lower = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[near[0]]}?" if near else ""


def argument(text: str) -> str:
    """Spell an id for a command that a person will paste into a shell."""
    import shlex

    return ("-- " if text.startswith("-") else "") + shlex.quote(text)


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """The byte order mark and the codec with which a file was saved."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return mark, codec
    try:
        data.isascii() or data.decode("utf-8")
    except UnicodeDecodeError:
        return b"", "cp1252"
    return b"", "utf-8"
