"""`add --split`: the architect proposes small rows for a larger goal, and a person says yes."""

import dataclasses
import json
import os
import re
from pathlib import Path

from looptk.agents.protocol import AgentStatus, Brief
from looptk.agents.reply import ProposedRow
from looptk.commands.adding import Wanted
from looptk.errors import LooptkError, Refusal
from looptk.project.names import PROPOSAL
from looptk.project.project import Project
from looptk.state import files
from looptk.state.markdown import Markdown
from looptk.state.requirements import Requirement
from looptk.task import agent_calls, prompts
from looptk.task.session import Session
from looptk.task.task import SideTask
from looptk.text import digest, one_line

_MOST_ROWS = 40
_LONGEST_GOAL = 60_000
_MOST_OPEN_ROWS_SHOWN = 50


def goal_in(words: str, folder: Path) -> str:
    """Return the text of the document that these words name, or else the words."""
    goal = words
    if os.path.isfile(folder / words):  # unlike pathlib's, it takes any text
        goal = str(Markdown(files.read(folder / words) or b"", words))
    elif re.fullmatch(r"[\w./-]+\.[a-z]{2,4}", words, re.ASCII):
        raise LooptkError(f"There is no file {words}. Name one, or give the goal in words.")
    if not goal.strip():
        raise LooptkError("There is nothing to split. Give a goal in words, or a file.")
    if len(goal) > _LONGEST_GOAL:
        raise LooptkError(f"A goal may have {_LONGEST_GOAL:,} characters. Split a part at a time.")
    return goal


def propose(session: Session, goal: str) -> list[Wanted]:
    """Ask the architect, and keep its answer for `proposed`."""
    task = SideTask(session, Requirement("split", goal))
    trunk = task.trunk()
    agent_calls.require_agent(trunk.config, "architect")
    backlog = session.project.files.backlog()
    others = [backlog[name] for name in backlog.to_do[:_MOST_OPEN_ROWS_SHOWN]]
    prompt = prompts.render("split", task, trunk, "architect", others=others, most=_MOST_ROWS)
    task.say("the architect splits the goal", "plan")
    try:
        result = agent_calls.consult(
            task, Brief(task.id, "architect", "split", 1, prompt), trunk.commit
        )
    finally:
        task.say("", stage="")
        task.refs.delete(with_record=True)
    if result.status is not AgentStatus.COMPLETE or not result.reply.rows:
        said = one_line(result.summary, 600) or "Try again, or add the rows one by one."
        raise Refusal(f"The architect proposed no rows. {said}")

    wanted = _as_wanted(result.reply.rows)
    content = json.dumps({"goal": digest(goal), "rows": list(map(dataclasses.asdict, wanted))})
    repository = session.project.repository
    repository.set_refs({PROPOSAL: repository.objects.write(content.encode()).oid})
    return wanted


def _as_wanted(rows: tuple[ProposedRow, ...]) -> list[Wanted]:
    if len(rows) > _MOST_ROWS:
        raise Refusal(f"The architect proposed {len(rows)} rows. Split a smaller goal.")
    for number, row in enumerate(rows, 1):
        if not row.text or not all(0 < other < number for other in row.after):
            problem = "has no text, or depends on what is not an earlier row"
            raise Refusal(f"The architect's row {number} {problem}. Try again.")
    return [Wanted(row.text, row.notes, tuple(other - 1 for other in row.after)) for row in rows]


def proposed(project: Project, goal: str) -> list[Wanted]:
    """Return the rows that were last shown, if they were for this goal."""
    stored = json.loads(project.repository.objects.stored(PROPOSAL) or b"{}")
    if stored.get("goal") != digest(goal):
        return []
    return [Wanted(row["text"], row["notes"], tuple(row["after"])) for row in stored["rows"]]


def forget(project: Project) -> None:
    project.repository.set_refs({PROPOSAL: None})
