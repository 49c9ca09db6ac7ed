"""`add`: makes rows of a person's words."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from looptk.commands.followups import require_committed_csv, require_new_id, require_person
from looptk.errors import LooptkError
from looptk.git import commits
from looptk.project import ready
from looptk.project.project import Project
from looptk.referee import links
from looptk.referee.edited import as_text
from looptk.referee.links import Link
from looptk.referee.reading import source, tests
from looptk.state import requirements
from looptk.state.backlog import Backlog
from looptk.state.edits import Edit
from looptk.state.requirements import Milestone, Requirement, Status, milestone_of
from looptk.task import agent_calls
from looptk.text import did_you_mean, listed, one_line, printable
from looptk.trunk import messages, move
from looptk.trunk.landings import Proof
from looptk.trunk.view import Trunk

_LONGEST_TEXT = 2000
_NUMBERED_ID = r"([A-Za-z]+)-(\d{1,9})"
_USUAL_PREFIX = "REQ"


@dataclass(frozen=True)
class Wanted:
    """One row that is still to be written."""

    text: str
    notes: str = ""
    after: tuple[int, ...] = ()
    """The positions of those rows, among the ones added with it, that it depends on."""


@dataclass(frozen=True)
class Options:
    """What holds for each row that one command adds."""

    test: str = ""
    after: tuple[str, ...] = ()
    milestone: str | None = None
    priority: str = ""
    tester: bool = False
    id: str | None = None


def sentence(text: str) -> Wanted:
    if not text.strip():
        raise LooptkError("Say in a sentence what is to be done: looptk add 'what to do'")
    if len(text) > _LONGEST_TEXT:
        advice = "For more, use: looptk add --split"
        raise LooptkError(f"A row may have {_LONGEST_TEXT:,} characters. {advice}")
    return Wanted(text)


def require_sound(project: Project, options: Options) -> None:
    """Raise an error unless a row could be added with these options."""
    require_person("add")
    commits.require_identity(project.home.require_ready())
    backlog = project.files.backlog()
    require_committed_csv(project)
    if options.priority and requirements.known_priority(options.priority) is None:
        raise LooptkError(f"`{options.priority}` is no priority. Use P0, HIGH, MEDIUM or LOW.")
    for name in options.after:
        backlog.require(name)
    if options.id is not None:
        require_new_id(project, options.id)
    if options.tester:
        agent_calls.require_agent(project.working_config, "tester")
    if options.test:
        _require_test(project, options.test)


def may_offer_a_tester(project: Project, options: Options) -> bool:
    """Return whether the row would have no test, though an agent is there to write one."""
    config = project.working_config
    return (
        not options.test and "tests" not in config.stages and bool(config.agents.playing("tester"))
    )


def add(project: Project, wanted: Sequence[Wanted], options: Options) -> dict[str, Any]:
    """Commit the rows, and return their ids and what will prove them."""
    with project.lock.writing():
        trunk = Trunk(project)
        backlog = project.files.backlog()
        if options.id is not None:
            require_new_id(project, options.id)
        fresh = [options.id] if options.id else _fresh_ids(project, trunk, backlog)
        names = list(itertools.islice(fresh, len(wanted)))
        milestone = _milestone(project, backlog, options)
        rows = [
            _row(name, each, names, milestone, options)
            for name, each in zip(names, wanted, strict=True)
        ]
        _warn_of_twins(project, backlog, rows)

        title = f"Add {listed(names, 3)}: {wanted[0].text}"
        message = messages.compose(title, [("Added", name) for name in names])
        edit = Edit(project.places.requirements, "add-rows", {"rows": rows})
        commit = move.record(project, message, [edit])
    return {"id": names[0], "ids": names, "will_prove": _proof(project, options), "commit": commit}


def _row(
    name: str, wanted: Wanted, names: list[str], milestone: Milestone, options: Options
) -> dict[str, str]:
    dependencies = [names[position] for position in wanted.after] or options.after
    module, function = _link_cells(options.test)
    return {
        "req_id": name,
        "requirement_text": one_line(wanted.text),
        "notes": printable(wanted.notes).strip(),
        "test_module": module,
        "test_function": function,
        "validation_method": requirements.BY_A_TESTER if options.tester else "",
        "status": Status.MISSING.value,
        "priority": requirements.priority_cell(options.priority) if options.priority else "",
        "phase": milestone.cell,
        "dependencies": "|".join(dependencies),
    }


def _link_cells(test: str) -> tuple[str, str]:
    """rtmx wants the file and the name apart. A list of tests stays in one cell."""
    if "|" in test:
        return test.strip(), ""
    module, _, function = test.strip().partition("::")
    return module, function


def _fresh_ids(project: Project, trunk: Trunk, backlog: Backlog) -> Iterator[str]:
    """Yield ids like those in the file. Commits name ids, so a deleted row's is not used again."""
    options = ("--no-show-signature", "--format=%B", "-E", "--grep=^(Added|Requirement): ")
    log = project.repository.git("log", *options, trunk.commit, "--")
    known = [*backlog.rows, *trunk.rows.rows, *re.findall(r"(?m)^(?:Added|Requirement): (.*)", log)]
    numbered = [found for name in known if (found := re.fullmatch(_NUMBERED_ID, name))]
    prefixes = Counter(each[1] for each in numbered if each[0] in backlog)
    prefix = max(prefixes, key=lambda each: prefixes[each], default=_USUAL_PREFIX)
    numbers = [each[2] for each in numbered if each[1].lower() == prefix.lower()]
    highest = max(numbers, key=int, default="0")
    for number in itertools.count(int(highest) + 1):
        yield f"{prefix}-{number:0{len(highest)}}"


def _milestone(project: Project, backlog: Backlog, options: Options) -> Milestone:
    """Return the milestone that was asked for, else the first in which the row can be worked."""
    needed = [backlog[name].milestone for name in options.after if name in backlog.open]
    if options.milestone is None:
        current = ready.open_milestone(ready.aim(project.files, project.warn), backlog)
        latest = backlog.milestones[-1:] or [milestone_of("")]
        return max([current or latest[0], *needed])
    chosen = milestone_of(options.milestone)
    if needed and chosen < max(needed):
        later = "a later milestone" if max(needed).name else "no milestone, since those come last"
        raise LooptkError(f"A row of {chosen} cannot come after one of {later}.")
    return chosen


def _warn_of_twins(project: Project, backlog: Backlog, rows: list[dict[str, str]]) -> None:
    texts = {row["requirement_text"].casefold() for row in rows}
    for name in backlog.open:
        if backlog[name].text.casefold() in texts:
            project.warn(f"{name} says the same, and is open.")


def _proof(project: Project, options: Options) -> Proof | None:
    config = project.working_config
    if options.test:
        return Proof.TEST
    if options.tester or "tests" in config.stages:
        return Proof.MODEL_TEST
    return Proof.REVIEW if "review" in config.stages else None


def _require_test(project: Project, test: str) -> None:
    trunk = Trunk(project)
    module, function = _link_cells(test)
    link = trunk.link(Requirement("", "", test_module=module, test_function=function))
    if not link:
        raise LooptkError(f"No suite can run `{test}`. Name a test as: path/to/file::name")
    for part in link.parts or (link,):
        for file in part.files:
            if not trunk.test_files(Link((file,))):
                raise _not_on_trunk(project, trunk, file)
        texts = {path: as_text(trunk.read(path)) for path in trunk.test_files(part)}
        for name in part.names:
            _require_name(name, texts, trunk)
    if trunk.is_placeholder(link):
        raise LooptkError(f"{link} is a placeholder, which no code can make fail. Write the test.")


def _not_on_trunk(project: Project, trunk: Trunk, file: str) -> LooptkError:
    if (project.home.path / file).exists():
        return LooptkError(f"{file} is not committed on {trunk.name}. Commit the test first.")
    return LooptkError(f"There is no {file} on {trunk.name}. Give its path from the root.")


def _require_name(name: str, texts: dict[str, str], trunk: Trunk) -> None:
    """No test is run, so one that a loop or a macro makes is taken on trust."""
    files = [source.read(path, text) for path, text in texts.items()]
    if any(tests.named(file, [name]) for file in files):
        return
    words = re.findall(r"\w+", (links.exact_name(name) or name).partition("[")[0])
    in_the_files = set(re.findall(r"\w+", " ".join(texts.values())))
    if "*" in name or in_the_files.issuperset(words[-1:]):
        return
    titles = [tests.title(test) for file in files for test in tests.all_in(file)]
    hint = did_you_mean(name, titles) or " Commit the test first."
    raise LooptkError(f"{listed(texts)} has no test {name} on {trunk.name}.{hint}")
