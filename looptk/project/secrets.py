"""The values in the `copy:` files, which looptk must never commit, push or report."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from looptk import masking
from looptk.config import Config
from looptk.git.command import git
from looptk.masking import Mask
from looptk.project.home import HomeCheckout
from looptk.referee import preparation
from looptk.text import to_bytes

_LARGEST_FILE = 256 << 10
_MOST_VALUES = 2000
_SHORTEST_CREDENTIAL = 6
_SHORTEST_VALUE = 8
# As dotenv, INI, TOML, YAML, JSON and .npmrc files spell one.
_SETTING = r"""(?x)
    (?P<name> [\w.-]{1,100} ) ["']? [ \t]* (?: = | :(?!/) ) [ \t]*
    (?: "(?P<double> (?:[^"\\]|\\.)* )" | '(?P<single> [^']* )' | (?P<bare> [^\s{\[] .* ) )
"""
_COMMENT = r"\s+#.*"
_LINE_OF_A_KEY = r"""["']?([\w+/.-]{16,}={0,2})["']?"""
_ESCAPED_LINE_END = r"\n"


class _Value(NamedTuple):
    text: str
    name: str
    is_credential: bool


class Secrets:
    """A value that trunk's own files hold is no secret, and masking it would garble them."""

    def __init__(
        self, home: HomeCheckout, config: Callable[[], Config], state_files: Sequence[str]
    ) -> None:
        self._home = home
        self._config = config
        self._state_files = state_files
        self._last: tuple[list[_Value], list[_Value]] = ([], [])

    def all(self) -> Mask:
        """Return a mask of every value, for what is said about the work."""
        return Mask({value.text: value.name for value in self._private()})

    def credentials(self) -> Mask:
        """Return a mask of those that look like keys or passwords, for the work itself."""
        return Mask({value.text: value.name for value in self._private() if value.is_credential})

    def _private(self) -> list[_Value]:
        home = self._home.path
        values: list[_Value] = []
        for path in preparation.copied_files(self._config(), home):
            values += _values_in(home / path)
        values = sorted(set(values), key=_credentials_first)[:_MOST_VALUES]
        last_values, private = self._last
        if values != last_values:
            public = self._on_trunk(values)
            private = [value for value in values if not any(value.text in each for each in public)]
            self._last = (values, private)
        return private

    def _on_trunk(self, values: list[_Value]) -> set[str]:
        """Return those of the values that are in trunk's files. A state file may hold a leak."""
        if not values:
            return set()
        search = ("grep", "-I", "-h", "--only-matching", "--fixed-strings", "--no-color", "-f", "-")
        plain = ("--no-line-number", "--no-column")
        elsewhere = [f":(exclude,literal){path}" for path in self._state_files]
        found = git(
            self._home.path,
            *search,
            *plain,
            self._home.trunk.ref,
            "--",
            *elsewhere,
            stdin=to_bytes("".join(f"{value.text}\n" for value in values)),
            env={"GIT_LITERAL_PATHSPECS": "0"},
            allow=(1,),
        )
        return set(found.split("\n"))


def _credentials_first(value: _Value) -> tuple[bool, _Value]:
    return not value.is_credential, value


def _values_in(file: Path) -> Iterator[_Value]:
    try:
        data = file.read_bytes() if file.stat().st_size <= _LARGEST_FILE else b""
    except OSError:
        return
    if b"\0" in data:
        return
    for line in data.decode("utf-8-sig", "replace").splitlines():
        for value in _values_on(line.strip(), file.name):
            shortest = _SHORTEST_CREDENTIAL if value.is_credential else _SHORTEST_VALUE
            if len(value.text) >= shortest:
                yield value


def _values_on(line: str, file_name: str) -> Iterator[_Value]:
    key = re.fullmatch(_LINE_OF_A_KEY, line)
    if key:
        yield _Value(key[1], file_name, is_credential=True)
        return
    for password in re.findall(masking.PASSWORD_IN_A_URL, line):
        yield _Value(password, f"password in {file_name}", is_credential=True)
    for setting in re.finditer(_SETTING, line):
        name = setting["name"]
        text = setting["double"] or setting["single"] or re.sub(_COMMENT, "", setting["bare"] or "")
        has_a_secret_name = re.search(masking.SECRET_NAME, name) is not None
        for part in text.split(_ESCAPED_LINE_END):
            yield _Value(part.strip(), name, has_a_secret_name and _looks_random(part))


def _looks_random(text: str) -> bool:
    """Return False for what honest code might also hold: a plain word, a number, a path, a URL."""
    is_plain = re.fullmatch(r"[A-Za-z_-]{1,15}|\d{1,9}|[./~].*|\w+://[^/@]*/?[a-z/]*", text)
    return not is_plain and not text.startswith(("-----", "$"))
