"""Connects a task's new modules to the files that every task would otherwise touch."""

from looptk.agents.protocol import AgentStatus, Brief
from looptk.config import FILE
from looptk.errors import FileError
from looptk.git.changes import Change
from looptk.git.checkouts import Checkout
from looptk.process.command import Command, shell
from looptk.process.supervisor import NOT_RUNNABLE
from looptk.project.names import AGENT
from looptk.referee import contents, preparation
from looptk.referee.edited import edited
from looptk.referee.patterns import Patterns
from looptk.referee.protection.policy import DRIVER
from looptk.referee.results import Objection
from looptk.task import agent_calls, prompts
from looptk.task.task import Task
from looptk.text import clip, digest
from looptk.trunk.view import Trunk

_TIMEOUT = 600


def wired(task: Task, trunk: Trunk, onto: str, tree: str) -> tuple[str, list[Objection]]:
    """Return `tree`, which is the work merged into `onto`, with its `driver_only` files updated.

    If that fails, it returns `onto` and the objections.
    """
    config = trunk.config
    can_wire = config.wire or config.agents.playing("architect")
    if not config.driver_only or not can_wire:
        return tree, []
    policy = task.view(trunk).policy
    changes = [each for each in task.objects.changes(onto, tree) if not policy.rule_for(each.path)]
    if not changes:
        return tree, []
    # The check and the landing mostly wire the same work, and the architect is paid by the call.
    key = _inputs(task, trunk, tree, changes)
    if key not in task.wirings:
        wiring, objections = _wire(task, trunk, tree, [change.path for change in changes])
        if objections:
            return onto, objections
        task.wirings[key] = {change.path: change.new for change in wiring}
    return task.objects.edit(tree, task.wirings[key]), []


def _inputs(task: Task, trunk: Trunk, tree: str, changes: list[Change]) -> str:
    """Return a digest of what the wiring depends on. A command may read any file."""
    if trunk.config.wire:
        return digest(changes, tree)
    patterns = Patterns(trunk.config.driver_only)
    drivers = [each for each in task.objects.files(tree) if patterns.match_file(each[0])]
    return digest(changes, drivers)


def _wire(
    task: Task, trunk: Trunk, tree: str, paths: list[str]
) -> tuple[list[Change], list[Objection]]:
    """Run the command or the architect. Returns its changes to the `driver_only` files alone."""
    config = trunk.config
    task.say("wiring it in", "wire")
    commit = task.objects.draft(tree, [trunk.commit], f"Wiring {task.key}\n", AGENT)
    with task.scratch_checkout(commit) as checkout:
        if config.wire:
            failure = _run_command(task, trunk, config.wire, checkout, paths)
        else:
            failure = _call_architect(task, trunk, checkout, paths)
        if failure is not None:
            detail = clip(failure.strip(), 2000)
            return [], [Objection("wire", "The work could not be wired in.", detail)]
        snapshot = checkout.snapshot(task.project.repository, commit, preparation.caches(config))
        made = task.objects.changes(tree, snapshot.tree)
    wiring = [change for change in made if trunk.policy.rule_for(change.path) is DRIVER]
    if config.wire:
        return wiring, []  # the user's own command is trusted, and an agent is not

    objections, _ = contents.judge(
        [edited(each, task.objects.blob) for each in wiring], trunk.policy
    )
    return wiring, objections


def _run_command(
    task: Task, trunk: Trunk, line: str, checkout: Checkout, paths: list[str]
) -> str | None:
    """Run `wire` with the changed paths on stdin. Returns its output if it failed."""
    env = preparation.environment(trunk.config, checkout.path, task.project.home.path)
    env["LOOPTK_TASK"] = task.id
    stdin = "".join(f"{path}\n" for path in paths).encode(errors="replace")
    finished = task.supervisor.run(Command(shell(line), checkout.path, env, _TIMEOUT, stdin))
    if finished.status in NOT_RUNNABLE:
        output = clip(finished.output.strip(), 500)
        problem = f"`{line}` cannot be run: {output}. Fix it, and commit that."
        raise FileError(FILE, trunk.line_of("wire"), problem)
    return None if finished.succeeded else finished.output


def _call_architect(task: Task, trunk: Trunk, checkout: Checkout, paths: list[str]) -> str | None:
    """Have the architect wire the work in. Returns its last words if it failed."""
    drivers = trunk.config.driver_only
    view = task.view(trunk)
    prompt = prompts.render("wire", task, view, "architect", paths=paths, drivers=drivers)
    brief = Brief(task.id, "architect", "wire", 1, prompt)
    result = agent_calls.call(task, brief, checkout, kind="wire")
    return None if result.status is AgentStatus.COMPLETE else result.summary
