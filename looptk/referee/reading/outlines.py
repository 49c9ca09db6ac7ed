"""A source file with less in it: its signatures alone, or without some of its functions."""

import re
from collections.abc import Iterable

from looptk.referee.reading.code import Code
from looptk.referee.reading.kinds import Kind
from looptk.referee.reading.source import Source


def signatures(file: Source) -> list[str]:
    """Return the head of each function and type that is not private by its name."""
    data = _bytes_of(file)
    found = []
    for each in file.definitions:
        body = each.code.part("body")
        is_private = each.name.startswith(("_", "#")) and each.name != "__init__"
        if each.code.kind is Kind.ASSIGNMENT or not body or is_private:
            continue
        head = data[each.code.node.start_byte : body.node.start_byte].decode(errors="replace")
        line = " ".join(re.sub(r"(?:#|//) .*", "", head).split())
        found.append(line if each.name in line else f"{each.name} = {line}")
    return found


def without(file: Source, pieces: Iterable[Code]) -> str:
    """Return the text without these statements, their decorators and the blank lines above them."""
    data = _bytes_of(file)
    for code in sorted(pieces, key=lambda each: -each.node.start_byte):
        start = min(each.node.start_byte for each in (code, *code.decorators))
        before = data[:start]
        after = data[code.node.end_byte :].removeprefix(b";")
        opens_a_block = before.rstrip().endswith((b":", b"{")) or not before.strip()
        data = before + after.lstrip() if opens_a_block else before.rstrip() + after
    return data.decode(errors="surrogateescape")


def _bytes_of(file: Source) -> bytes:
    return file.text.encode(errors="surrogateescape")
