"""Signs that code only looks right. A file's signs are counted before and after, so only what was added is judged."""

from looptk.referee.signs import lines, python
from looptk.referee.signs.sign import Sign


def in_file(path: str, source: str) -> list[Sign]:
    found = lines.in_any_file(source)
    return found + (
        python.signs(source) if path.endswith((".py", ".pyi")) else lines.in_language(path, source)
    )
