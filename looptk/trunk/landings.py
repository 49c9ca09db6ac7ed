"""What the commits that close rows say of them. Their trailers are a stored format."""

import enum
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from looptk.project.trunk_branch import TrunkBranch
from looptk.referee.edited import edited
from looptk.referee.results import Doubt
from looptk.state.places import Places
from looptk.text import one_line

_NAMES_THE_TASK = ("Requirement", "Solves")
_DOUBT = r"""(?x)
    (?P<kind> "(?:\\.|[^"\\])*" | [^\s:]+ )
    (?: [ ]at[ ] (?P<path> "(?:\\.|[^"\\])*" | [^\s:]+ ) (?: : (?P<line> \d+ ) )? )?
    : [ ]? (?P<text> .* )
"""


class Proof(enum.StrEnum):
    TEST = "test"
    MODEL_TEST = "model-test"
    REVIEW = "review"


class Size(NamedTuple):
    files: int
    added: int
    removed: int


@dataclass(frozen=True)
class Landing:
    commit: str
    trailers: dict[str, list[str]]
    """Those of this task."""
    summary: str
    remarks: list[str]
    proof: Proof | None

    @property
    def test(self) -> str:
        return "".join(self.trailers.get("Verified-by", [])[:1])

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return tuple(map(_doubt_in, self.trailers.get("Doubt", [])))

    @property
    def attempts(self) -> int:
        number = "".join(self.trailers.get("Attempts", [])[:1])
        return int(number) if number.isdecimal() else 0


def spelled(doubt: Doubt) -> str:
    """Return a doubt as its trailer has it: `kind at path:line: text`."""
    head = _word(doubt.kind)
    if doubt.path:
        head += f" at {_word(doubt.path)}"
    if doubt.path and doubt.line:
        head += f":{doubt.line}"
    return f"{head}: {doubt.text}"


def _word(text: str) -> str:
    if re.fullmatch(r'[^\s:"]+', text) and text.isprintable():
        return text
    return json.dumps(text).replace("  ", " \\u0020")  # a trailer keeps no run of spaces


def _doubt_in(trailer: str) -> Doubt:
    found = re.fullmatch(_DOUBT, trailer)
    if not found:
        return Doubt("doubt", trailer)
    line = int(found["line"]) if found["line"] else None
    path = _unquoted(found["path"]) if found["path"] else None
    return Doubt(_unquoted(found["kind"]), found["text"], path, line)


def _unquoted(word: str) -> str:
    try:
        return str(json.loads(word)) if word.startswith('"') else word
    except ValueError:
        return word


def newest(trunk: TrunkBranch, name: str | None = None) -> dict[str, Landing]:
    """Return each task's newest closing commit, by its id on one line. `name` asks for just one."""
    wanted = [f"--grep={key}: {one_line(name or '')}" for key in _NAMES_THE_TASK]
    options = ("-z", "--no-show-signature", "--fixed-strings", "--format=%H%n%B")
    return _read(trunk.repository.git("log", *options, *wanted, trunk.ref, "--"))


def at(trunk: TrunkBranch, commit: str, name: str) -> Landing | None:
    """Return what one commit says of a task. It need not be on trunk."""
    return _read(f"{commit}\n{trunk.repository.objects.message(commit)}").get(one_line(name))


def _read(log: str) -> dict[str, Landing]:
    found: dict[str, Landing] = {}
    models_tests: set[tuple[str, str]] = set()
    for entry in reversed(log.split("\0")):
        commit, _, message = entry.partition("\n")
        lines = re.sub(r"\n  (?! )", " ", message).splitlines()[1:]  # a hook may have them folded
        summary = "\n".join(line[4:] for line in lines if line.startswith("    "))
        remarks = [line[2:] for line in lines if line.startswith("- ")]
        for task, trailers in _by_task(lines).items():
            # A deployment names its requirement too, and comes after the work.
            if "Deployed" in trailers:
                continue
            if task in found and _is_the_copy_in_a_pull_request(trailers, found[task]):
                continue
            test = (task, "".join(trailers.get("Verified-by", [])))
            if "Tests-written-by" in trailers:
                models_tests.add(test)
            proof = _proof_in(trailers, is_a_models=test in models_tests)
            found[task] = Landing(commit, trailers, summary, remarks, proof)
    return found


def _is_the_copy_in_a_pull_request(trailers: dict[str, list[str]], earlier: Landing) -> bool:
    """The target has the work in a commit of its own, which trunk takes in beside the landing."""
    return (
        "Pull-request" in earlier.trailers
        and "Proposal" in trailers
        and "Pull-request" not in trailers
    )


def of(trunk: TrunkBranch, name: str) -> Landing | None:
    return newest(trunk, name).get(one_line(name))


def _by_task(lines: list[str]) -> dict[str, dict[str, list[str]]]:
    """Group a commit's trailers under the task that they follow."""
    groups: dict[str, dict[str, list[str]]] = {}
    current: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        trailer = re.fullmatch(r"([A-Z][\w-]*): (.*)", line)
        if not trailer:
            continue
        if trailer[1] in _NAMES_THE_TASK:
            current = groups[trailer[2]] = defaultdict(list)
        current[trailer[1]].append(trailer[2])
    return {task: dict(trailers) for task, trailers in groups.items()}


def _proof_in(trailers: dict[str, list[str]], is_a_models: bool) -> Proof | None:
    if "Verified-by" in trailers:
        return Proof.MODEL_TEST if is_a_models else Proof.TEST
    if "Closed-by" in trailers or ("Solves" in trailers and "Review" in trailers):
        return Proof.REVIEW
    return Proof.TEST if "Solves" in trailers and "baseline" in trailers["Solves"] else None


def size_of(trunk: TrunkBranch, places: Places, old: str, new: str) -> Size:
    """Return how much differs between two revisions, the state files aside."""
    objects = trunk.repository.objects
    changes = [each for each in objects.changes(old, new) if each.path not in places]
    files = [edited(change, objects.blob) for change in changes]
    added = sum(len(file.added) for file in files)
    return Size(len(files), added, sum(file.size for file in files) - added)
