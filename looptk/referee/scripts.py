"""Finds the files that a command line runs, as opposed to those that it only reads."""

import enum
import itertools
import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from looptk.referee.runners.protocol import Reader

_WRAPPERS = {
    "env",
    "exec",
    "time",
    "nice",
    "timeout",
    "xvfb-run",
    "uv",
    "uvx",
    "poetry",
    "pdm",
    "hatch",
    "pipenv",
}
_WRAPPERS |= {"run", "npx", "if", "then", "else", "do", "while", "!", "{"}
_INTERPRETER = (
    r"(?:ba|da|z)?sh|source|\.|(?:python|pypy)[\d.]*|node|tsx|ts-node|deno|ruby|perl|coverage"
)
_CONFIG_OPTION = (
    r"-c|-r|-f|--(?:config|config-file|rcfile|require|import|loader|ignore-path|baseline|project)"
)
_TAKES_A_VALUE = r"-[a-z]*o|-[WXr]|--(?:require|import|loader)"
_TOOLING = r"(?:^|/)(?:scripts?|tools|ci|\.ci|hack)/"
_CHECKING = r"(?i)(?:^|[/_.-])(?:(?:run)?test|check|lint|gate|verify|assert|spec|suite|harness|smoke|ci)s?[/_.-]"
_PRODUCT = r"(?:^|/)(?:src|lib|libexec|bin)/"
_BY_PROGRAM = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}


@dataclass
class Named:
    files: set[str] = field(default_factory=set)
    programs: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    """Those of the programs that are run with `python -m`."""
    package_scripts: set[str] = field(default_factory=set)


class _Caller(enum.Enum):
    COMMAND = enum.auto()
    RECIPE = enum.auto()
    SCRIPT = enum.auto()


def named_by(tests: list[tuple[str, str]], gates: list[tuple[str, str]], read: Reader) -> Named:
    """What these commands, each with its folder, run: through shell scripts, make targets and npm scripts too."""
    found = Named()
    for commands, testing in ((tests, True), (gates, False)):
        search = _Search(read, found, testing)
        for line, folder in commands:
            search.line(line, folder, _Caller.COMMAND)
    return found


def _own_arguments(arguments: list[str]) -> list[str]:
    """An interpreter's options and the word after them. The rest belongs to what it runs."""
    for index, (before, word) in enumerate(itertools.pairwise(["", *arguments])):
        if not word.startswith("-") and word != "run" and not re.fullmatch(_TAKES_A_VALUE, before):
            return arguments[: index + 1]
    return []


def _simple_commands(line: str) -> Iterator[list[str]]:
    for physical in line.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(physical, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            words = list(lexer)
        except ValueError:
            words = physical.split()
        current: list[str] = []
        for word in [*words, ";"]:
            if word.strip(";&|()"):
                current.append(word)
            elif current:
                yield current
                current = []


class _Search:
    def __init__(self, read: Reader, found: Named, testing: bool) -> None:
        self.found = found
        self._testing = testing
        self._read = read
        self._visited: set[tuple[str, str]] = set()

    def line(self, line: str, folder: str, caller: _Caller) -> None:
        if (line, folder) in self._visited:
            return
        self._visited.add((line, folder))
        for words in _simple_commands(line):
            while words and (words[0] in _WRAPPERS or re.match(r"\w+=|-|\d+\w?$", words[0])):
                self.found.programs.add(words.pop(0))
            if words[:1] == ["cd"] and len(words) > 1:
                folder = posixpath.join(folder, words[1])
            elif words:
                self._command(words[0], words[1:], folder, caller)

    def _command(self, program: str, arguments: list[str], folder: str, caller: _Caller) -> None:
        name = posixpath.basename(program)
        plain = [word for word in arguments if not word.startswith("-") and word != "run"]
        self.found.programs.add(name)
        spread = [
            part
            for word in arguments
            for part in (word.split("=", 1) if word.startswith("--") else [word])
        ]
        following = dict(itertools.pairwise(spread))
        if "/" in program:
            self._file(program, folder, caller)
        for option, value in following.items():
            if option == "-c" and name in ("prettier", "node", "ruby", "perl"):
                continue
            if re.fullmatch(_CONFIG_OPTION, option) and name not in (
                "test",
                "[",
                "grep",
                "rm",
                "cp",
            ):
                if self._read(_joined(folder, value)) is not None:
                    self._file(value, folder, caller)
        if re.fullmatch(_INTERPRETER, name):
            if own := _own_arguments(arguments):
                self._interpreter(name, own, arguments[len(own) :], folder, caller)
        elif name == "go" and arguments[:1] == ["run"] and plain:
            self._file(
                plain[0] if plain[0].endswith(".go") else f"{plain[0]}/main.go", folder, caller
            )
        elif name in _BY_PROGRAM:
            self._targets(name, plain, posixpath.join(folder, following.get("-C", ".")))
        elif name in ("npm", "pnpm", "yarn", "bun") and plain:
            self._package_script("test" if plain[0] == "t" else plain[0], folder)

    def _interpreter(
        self, name: str, own: list[str], rest: list[str], folder: str, caller: _Caller
    ) -> None:
        *options, target = own
        last, is_shell = "".join(options[-1:]), name.endswith("sh")
        only_reads = {"-n"} if is_shell else {"--check", "--test", "-c"}
        if last == "-m" and not is_shell:
            self.found.modules.add(target.partition(".")[0])
            self._command(target, rest, folder, caller)
            for ending in (".py", "/__main__.py"):
                self._file(target.replace(".", "/") + ending, folder, caller)
        elif is_shell and re.fullmatch(r"-[a-z]*c", last):
            self.line(target, folder, caller)
        elif only_reads.isdisjoint(options):
            self._file(target, folder, caller)

    def _sets_the_bar(self, path: str, caller: _Caller) -> bool:
        """A script may well start or source the program under test, which must stay open to the coder."""
        if caller is _Caller.COMMAND or re.search(_TOOLING, path):
            return True
        if not re.search(r"\.(?:ba|z)?sh$", path):
            return False
        may_be_product = re.search(_PRODUCT, path) or (self._testing and caller is _Caller.SCRIPT)
        return bool(re.search(_CHECKING, path)) or not may_be_product

    def _file(self, word: str, folder: str, caller: _Caller) -> None:
        path = _joined(folder, re.sub(r"^\$\(?[^/]*\)?/", "", word))
        if path.startswith(("/", "..")) or not self._sets_the_bar(path, caller):
            return
        self.found.files.add(path)
        text = (self._read(path) or b"").decode(errors="replace")
        if path.endswith("sh") or re.match(r"#!.*sh\b", text):
            for base in {folder, posixpath.dirname(path) or "."}:
                self.line(re.sub(r'"?\$\(dirname "?\$0"?\)"?', ".", text), base, _Caller.SCRIPT)

    def _targets(self, program: str, targets: list[str], folder: str) -> None:
        paths = [_joined(folder, name) for name in _BY_PROGRAM[program]]
        self.found.files.update(paths)
        text = b"\n".join(filter(None, map(self._read, paths))).decode(errors="replace")
        self.found.files.update(
            _joined(folder, name) for name in re.findall(r"(?m)^-?include\s+(\S+)", text)
        )
        rules = {
            name: rest
            for name, *rest in re.findall(r"(?m)^([\w-]+)\s*:(?!=)(.*)((?:\n[ \t]+.*)*)", text)
        }
        waiting = targets or list(rules)[:1]
        for target in waiting:
            if target in rules:
                prerequisites, recipe = rules.pop(target)
                waiting += prerequisites.split()
                self.line(re.sub(r"(?m)^\s*[@+-]*", "", recipe), folder, _Caller.RECIPE)

    def _package_script(self, name: str, folder: str) -> None:
        try:
            scripts = dict(
                json.loads(self._read(_joined(folder, "package.json")) or b"{}")["scripts"]
            )
        except (ValueError, KeyError, TypeError):
            scripts = {}
        for each in (f"pre{name}", name, f"post{name}"):
            self.found.package_scripts.add(each)
            self.line(str(scripts.get(each, "")), folder, _Caller.COMMAND)


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
