"""Rust, read from the text that `cargo test` prints: libtest has no stable machine format."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from looptk.config import Suite
from looptk.referee.results import (
    CaseOutcome,
    CaseResult,
    Fault,
    RunFault,
    SuiteResult,
    worst_of_each,
)
from looptk.referee.runners.planting import canary, cut_short, forged, from_root, replaced
from looptk.referee.runners.protocol import Protected, Reader, Runner, Trial, name_pattern

_CARGO_TEST = re.compile(r"\b(cargo(?: \+\S+)?) +test\b")
_SCOPE = r" (?:--(?:workspace|all|all-targets|lib|bins|tests|doc)|(?:-p|--package|--exclude|--test|--bin)[ =]\S+)(?!\S)"
_OUTCOMES = {"ok": CaseOutcome.PASSED, "ignored": CaseOutcome.SKIPPED, "FAILED": CaseOutcome.FAILED}
_ENV = {
    "CARGO_TERM_COLOR": "never",
    "CARGO_TERM_QUIET": "false",
    "CARGO_TERM_VERBOSE": "false",
    "RUST_TEST_NOCAPTURE": "0",
}


@dataclass
class _Block:
    """What one test program printed, from `running N tests` to its summary."""

    root: Path | None
    """The target's first source file; None for doctests."""
    announced: int
    outcomes: dict[str, CaseOutcome] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    summary: str = ""


class Cargo:
    command = "cargo test --workspace"
    caches: tuple[str, ...] = (
        "**/target/debug/",
        "**/target/release/",
        "**/target/tmp/",
        "**/target/.rust*_info.json",
        "**/target/CACHEDIR.TAG",
    )

    def protected(self, suite: Suite, read: Reader) -> Protected:
        return Protected(
            ("tests.rs", "*_tests.rs", "*_test.rs", "benches/"), (".cargo/", "rust-toolchain*")
        )

    def reads(self, path: str) -> bool:
        return path.endswith(".rs")

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        return "tests" in path.removesuffix(".rs").split("/")

    def embedded(self, path: str, source: str) -> list[str]:
        if not path.endswith(".rs"):
            return []
        return [*_pieces(_tokens(source), "", [], False), *_doctests(source)]

    def fit(self, name: str, result: CaseResult) -> int:
        if result.name == name:
            return 3
        pattern = name_pattern(name.removeprefix("crate::")).replace(".*", "[^:]*")
        if re.fullmatch(rf"(?:\w+::)*{pattern}(?:\[.*\])?", result.name):
            return 3 if "*" in name else 2
        return int(bool(re.fullmatch(rf"(?:\w+::)*{pattern}::.*", result.name)))

    def environment(
        self, suite: Suite, checkout: Path, home: Path, inherited: Mapping[str, str]
    ) -> dict[str, str]:
        return {}

    def run(self, trial: Trial) -> SuiteResult:
        if not (cargo := _CARGO_TEST.search(trial.command)):
            problem = f"`{trial.command}` must hold `cargo test`. For another program, use the junit runner."
            return SuiteResult(fault=Fault(RunFault.NO_COMMAND, problem))
        described = trial.scratch / "metadata.json"
        manifest = re.search(r" --manifest-path[ =]\S+", trial.command)
        line = f"{cargo[1]} metadata --no-deps --format-version 1{manifest[0] if manifest else ''}"
        finished = trial.shell(f"{line} > {shlex.quote(str(described))}", _ENV)
        try:
            metadata = json.loads(described.read_bytes())
        except (OSError, ValueError):
            return SuiteResult(
                (CaseResult(from_root(trial, "."), "", CaseOutcome.FAILED, finished.output),)
            )
        targets = [
            (package, target) for package in metadata["packages"] for target in package["targets"]
        ]
        name = canary()
        # A failure would keep the rest of a chain from running.
        roots = (
            set()
            if "&&" in trial.command
            else {Path(t["src_path"]).resolve() for _, t in targets if t["test"]}
        )
        roots = {
            root
            for root in roots
            if root.is_file() and root.is_relative_to(trial.checkout.resolve())
        }
        test = f"\n#[test]\nfn {name}() {{\n    assert_eq!(1, 2);\n}}\n".encode()
        results: list[CaseResult] = []
        with replaced({root: root.read_bytes() + test for root in roots}):
            blocks, errors = _run(trial, trial.command, "")
            if errors:
                blocks = _one_by_one(trial, targets, results)
        if not blocks and not results:
            return SuiteResult(fault=cut_short(f"`{trial.command}`", errors))
        filters = any(not word.startswith("-") for word in trial.command[cargo.end() :].split())
        for block in blocks:
            where = from_root(trial, block.root) if block.root else "a doctest run"
            if not block.summary or len(block.outcomes) != block.announced:
                return SuiteResult(fault=cut_short(where, "\n".join(block.lines)))
            excused = not block.announced or (filters and " 0 filtered out" not in block.summary)
            if (
                block.root in roots
                and block.outcomes.pop(name, None) is not CaseOutcome.FAILED
                and not excused
            ):
                return SuiteResult(fault=forged(where))
            results += _results(trial, block, Path(metadata["workspace_root"]), name)
        return SuiteResult(worst_of_each(results))


def _one_by_one(
    trial: Trial, targets: list[tuple[Any, Any]], unloaded: list[CaseResult]
) -> list[_Block]:
    """cargo runs nothing if one target does not compile, which a test of unwritten code does not."""
    blocks: list[_Block] = []
    command = re.sub(_SCOPE, "", trial.command)
    chosen = re.findall(r" (?:-p|--package)[ =](\S+)", trial.command)
    excluded = re.findall(r" --exclude[ =](\S+)", trial.command)
    for package, target in targets:
        if package["name"] in excluded or (chosen and package["name"] not in chosen):
            continue
        kind, root = target["kind"][0], Path(target["src_path"])
        is_library = kind not in ("bin", "test", "example", "bench", "custom-build")
        flags = (
            ["--lib" if is_library else f"--{kind} {shlex.quote(target['name'])}"]
            if target["test"]
            else []
        )
        for flag in (*flags, *(["--doc"] if target["doctest"] else [])):
            found, errors = _run(trial, command, f"-p {shlex.quote(package['name'])} {flag}")
            blocks += found
            if errors:
                if "requires the features" not in errors:
                    owns_folder = is_library or root.name == "main.rs"
                    unloaded.append(
                        CaseResult(
                            from_root(trial, root.parent if owns_folder else root),
                            "",
                            CaseOutcome.FAILED,
                            errors,
                        )
                    )
                break
    return blocks


def _run(trial: Trial, command: str, flags: str) -> tuple[list[_Block], str]:
    """The test programs' output, and the errors if cargo did not get as far as running them."""
    lines: list[str] = []
    flags += " --no-fail-fast --message-format=json-render-diagnostics"
    command = re.sub(r" (?:--no-fail-fast|-q|--quiet|-v+|--verbose)(?!\S)", "", command)
    command = _CARGO_TEST.sub(lambda found: f"{found[0]} {flags}", command)
    finished = trial.shell(f"exec 2>&1\n{command}", _ENV, lines.append)
    programs: dict[str, Path] = {}
    blocks: list[_Block] = []
    root, built, pending, listing = None, False, "", False
    for line in lines:
        block = blocks[-1] if blocks and not blocks[-1].summary else None
        if block:
            block.lines.append(line)
            if line.startswith("test result: "):
                block.summary = line
            elif listing or line in ("failures:", "successes:"):
                listing = True
            else:
                if started := re.search(
                    r"\btest (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. (.*)", line
                ):
                    pending, line = started[1], started[2]
                # A child process may print between a test's name and its verdict.
                if pending and (verdict := re.search(r"^ignored|ok$|FAILED$", line)):
                    block.outcomes[pending], pending = _OUTCOMES[verdict[0]], ""
        elif line.startswith('{"reason":"'):
            try:
                message = json.loads(line)
            except ValueError:
                continue
            built = message.get("success", built)
            if message.get("executable"):
                programs[Path(message["executable"]).name] = Path(
                    message["target"]["src_path"]
                ).resolve()
        elif running := re.match(r"\s+Running .*/([^/]+)\)$|\s+Doc-tests ", line):
            root = programs.get(running[1])
        elif count := re.fullmatch(r"running (\d+) tests?", line):
            blocks.append(_Block(root, int(count[1])))
            pending, listing = "", False
    errors = "\n".join(line for line in lines if not line.startswith('{"reason":"'))
    return blocks, "" if built or finished.succeeded else errors or "cargo failed"


def _results(trial: Trial, block: _Block, workspace: Path, planted: str) -> Iterator[CaseResult]:
    sections = re.split(
        r"(?m)^---- (.+) stdout ----$", "\n".join(block.lines).rpartition("\nfailures:")[0]
    )
    details = dict(zip(sections[1::2], sections[2::2], strict=True))
    for test, outcome in block.outcomes.items():
        if doctest := re.fullmatch(r"(.+?) - (.*?) ?\(line (\d+)\)", test):
            # In brackets, the line is a case's id, which may change.
            file, name = workspace / doctest[1], f"{doctest[2] or 'crate'}[doctest {doctest[3]}]"
        else:
            file, name = _module_file(block.root, test) if block.root else workspace, test
        if not test.endswith(planted):
            yield CaseResult(from_root(trial, file), name, outcome, details.get(test, ""))


def _module_file(root: Path, test: str) -> Path:
    file, folder = root, root.parent
    for module in test.split("::")[:-1]:
        module = module.removeprefix("r#")
        found = next(
            (
                path
                for path in (folder / f"{module}.rs", folder / module / "mod.rs")
                if path.is_file()
            ),
            None,
        )
        if found and not re.search(
            rf"\bmod\s+{re.escape(module)}\s*\{{", file.read_text(errors="replace")
        ):
            file = found
        folder /= module
    return file


def _tokens(source: str) -> list[str]:
    token = re.compile(
        r"""(?s)//[^\n]*|/\*|[bc]?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'|\w+|\S"""
    )
    tokens, position = [], 0
    while found := token.search(source, position):
        position = found.end()
        if found[0] == "/*":
            depth = 1
            for mark in re.compile(r"/\*|\*/|\Z").finditer(source, position):
                depth, position = depth + (1 if mark[0] == "/*" else -1), mark.end()
                if not depth:
                    break
        elif not found[0].startswith("//"):
            tokens.append(found[0])
    return tokens


def _items(tokens: list[str]) -> Iterator[list[str]]:
    """A module's items, each with its attributes."""
    start = depth = 0
    for end, token in enumerate(tokens, 1):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        closes = token == "}" and tokens[end : end + 1] != [";"]
        if not depth and (
            token == ";" or closes or (token == "]" and tokens[start : start + 2] == ["#", "!"])
        ):
            yield tokens[start:end]
            start = end


def _head(item: list[str]) -> str:
    return " ".join(item[: item.index("{")] if "{" in item else item)


def _is_for_tests(item: list[str]) -> bool:
    return bool(
        re.search(
            r"\[ (?:cfg \( (?:(?:all|any) \( [^\]]*?)?(?<!not \( )test\b|(?:\w+ : : )*(?:rs)?test\b)",
            _head(item),
        )
    )


def _pieces(
    tokens: list[str], context: str, outer: list[list[str]], in_tests: bool
) -> Iterator[str]:
    """Each item of test code, with the attributes above it and the test code that decides what its names mean."""
    items = list(_items(tokens))
    context += "".join(
        " ".join(item) for item in items if item[:3] == ["#", "!", "["] and "cfg" in item
    )
    own = [item for item in items if in_tests or _is_for_tests(item)]
    scope = [*outer, *own]
    for item in items:
        if item[-1] == "}" and re.search(r"\bmod \w+$", _head(item)):
            yield from _pieces(
                item[item.index("{") + 1 : -1], f"{context} {_head(item)}", scope, item in own
            )
        elif item in own:
            used = [other for other in scope if other is not item and _may_shadow(other, item)]
            yield " ".join(
                [
                    context,
                    *item,
                    *sorted(
                        " ".join(other) if "mod" not in other else _head(other) for other in used
                    ),
                ]
            ).strip()


def _may_shadow(other: list[str], item: list[str]) -> bool:
    head = _head(other)
    if defined := re.search(
        r"\b(?:fn|struct|enum|trait|type|mod|macro_rules !|(?:const|static)(?! fn)(?: mut)?) (\w+)",
        head,
    ):
        return (
            defined[1] in item and not re.search(rf"\bmod {defined[1]}$", head)
        ) or f"{defined[1]} : :" in " ".join(item)
    if "use" in head.split():
        return "*" in other or any(
            name in item for name in re.findall(r"(\w+) [,;}]", " ".join(other))
        )
    # An impl or a macro call can give any name a new meaning.
    return True


def _doctests(source: str) -> Iterator[str]:
    comments = "\n".join(re.findall(r"(?m)^[ \t]*//[/!](.*)", source))
    blocks = re.findall(r"(?s)/\*[*!](.*?)\*/", source)
    for fence in re.finditer(
        r"(?ms)^[ \t*]*(```+|~~~+)([^\n]*)\n.*?^[ \t*]*\1", "\n".join([comments, *blocks])
    ):
        if not fence[2].strip() or re.search(
            r"rust|should_panic|no_run|compile_fail|edition", fence[2]
        ):
            yield " ".join(fence[0].split())


RUNNER: Runner = Cargo()
