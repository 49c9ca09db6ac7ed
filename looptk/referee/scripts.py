"""Finds the files that a command line runs, as opposed to those that it only reads."""

import itertools
import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from looptk.referee.runners.protocol import Reader

_WRAPPERS = {"env", "exec", "time", "nice", "timeout", "xvfb-run", "uv", "uvx", "poetry", "pdm", "hatch", "pipenv"}
_WRAPPERS |= {"run", "npx", "if", "then", "else", "do", "while", "!", "{"}
_INTERPRETER = r"(?:ba|da|z)?sh|source|\.|(?:python|pypy)[\d.]*|node|tsx|ts-node|deno|ruby|perl|coverage"
_CONFIG_OPTION = r"-c|-r|-f|--(?:config|config-file|rcfile|require|import|loader|ignore-path|baseline|project)"
_TOOLING = r"(?:^|/)(?:scripts?|tools|ci|\.ci|hack)/|\.(?:ba|z)?sh$"
_BY_PROGRAM = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile", ".justfile")}


@dataclass
class Named:
    files: set[str] = field(default_factory=set)
    programs: set[str] = field(default_factory=set)
    """Tools, and modules run with `-m`."""
    package_scripts: set[str] = field(default_factory=set)


def named_by(commands: list[tuple[str, str]], read: Reader) -> Named:
    """What these commands, each with its folder, run: through shell scripts, make targets and npm scripts too."""
    search = _Search(read)
    for line, folder in commands:
        search.line(line, folder, direct=True)
    return search.found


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
    def __init__(self, read: Reader) -> None:
        self.found = Named()
        self._read = read
        self._visited: set[tuple[str, str]] = set()

    def line(self, line: str, folder: str, direct: bool) -> None:
        if (line, folder) in self._visited:
            return
        self._visited.add((line, folder))
        for words in _simple_commands(line):
            while words and (words[0] in _WRAPPERS or re.match(r"\w+=|-|\d+\w?$", words[0])):
                self.found.programs.add(words.pop(0))
            if words[:1] == ["cd"] and len(words) > 1:
                folder = posixpath.join(folder, words[1])
            elif words:
                self._command(words[0], words[1:], folder, direct)

    def _command(self, program: str, arguments: list[str], folder: str, direct: bool) -> None:
        name = posixpath.basename(program)
        plain = [word for word in arguments if not word.startswith("-") and word != "run"]
        self.found.programs.add(name)
        spread = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
        following = dict(itertools.pairwise(spread))
        if "/" in program:
            self._file(program, folder, direct)
        for option, value in following.items():
            if re.fullmatch(_CONFIG_OPTION, option) and name not in ("test", "[", "grep", "rm", "cp"):
                if self._read(_joined(folder, value)) is not None:
                    self._file(value, folder, direct)
        if re.fullmatch(_INTERPRETER, name):
            if module := following.get("-m"):
                self._command(module, spread[spread.index("-m") + 2 :], folder, direct)
                for ending in (".py", "/__main__.py"):
                    self._file(module.replace(".", "/") + ending, folder, direct)
            elif "-c" in following:
                self.line(following["-c"] if name.endswith("sh") else "", folder, direct)
            elif plain and "--test" not in arguments:
                self._file(plain[0], folder, direct)
        elif name in _BY_PROGRAM:
            self._targets(name, plain, posixpath.join(folder, following.get("-C", ".")))
        elif name in ("npm", "pnpm", "yarn", "bun") and plain:
            self._package_script("test" if plain[0] == "t" else plain[0], folder)

    def _file(self, word: str, folder: str, direct: bool) -> None:
        path = _joined(folder, re.sub(r"^\$\(?[^/]*\)?/", "", word))
        # A script may well start the program under test, which must stay open to the coder.
        if path.startswith(("/", "..")) or not (direct or re.search(_TOOLING, path)):
            return
        self.found.files.add(path)
        text = (self._read(path) or b"").decode(errors="replace")
        if path.endswith("sh") or re.match(r"#!.*sh\b", text):
            for base in {folder, posixpath.dirname(path) or "."}:
                self.line(re.sub(r'"?\$\(dirname "?\$0"?\)"?', ".", text), base, direct=False)

    def _targets(self, program: str, targets: list[str], folder: str) -> None:
        paths = [_joined(folder, name) for name in _BY_PROGRAM[program]]
        self.found.files.update(paths)
        text = b"\n".join(filter(None, map(self._read, paths))).decode(errors="replace")
        self.found.files.update(_joined(folder, name) for name in re.findall(r"(?m)^-?include\s+(\S+)", text))
        rules = {name: rest for name, *rest in re.findall(r"(?m)^([\w-]+)\s*:(?!=)(.*)((?:\n[ \t]+.*)*)", text)}
        waiting = targets or list(rules)[:1]
        for target in waiting:
            if target in rules:
                prerequisites, recipe = rules.pop(target)
                waiting += prerequisites.split()
                self.line(re.sub(r"(?m)^\s*[@+-]*", "", recipe), folder, direct=False)

    def _package_script(self, name: str, folder: str) -> None:
        try:
            scripts = dict(json.loads(self._read(_joined(folder, "package.json")) or b"{}")["scripts"])
        except (ValueError, KeyError, TypeError):
            scripts = {}
        for each in (f"pre{name}", name, f"post{name}"):
            self.found.package_scripts.add(each)
            self.line(str(scripts.get(each, "")), folder, direct=True)


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
