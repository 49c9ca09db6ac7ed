"""Connects a task's new modules to the files that every task would otherwise touch."""

from looptk.agents.protocol import AgentStatus, Brief
from looptk.config import FILE
from looptk.errors import FileError
from looptk.git.changes import Entry
from looptk.process.supervisor import NOT_RUNNABLE, Command, shell
from looptk.project.worktrees import AGENT
from looptk.referee import contents, preparation
from looptk.referee.contents import Edited
from looptk.referee.guard import content
from looptk.referee.patterns import Patterns
from looptk.referee.policy import DRIVER
from looptk.referee.results import Objection
from looptk.task import agent_calls as calling
from looptk.task import consulting, prompts
from looptk.task.task import Task
from looptk.text import clip, digest
from looptk.trunk.view import Trunk

_TIMEOUT = 600


def wired(job: Task, trunk: Trunk, onto: str, tree: str) -> tuple[str, list[Objection]]:
    """`tree` is the work merged into `onto`. Only what is done to the `driver_only` files is taken."""
    config, objects = trunk.config, job.session.objects
    if not config.driver_only or not (config.wire or config.agents.playing("architect")):
        return tree, []
    changes = [
        change
        for change in objects.changes(onto, tree)
        if not job.view(trunk).policy.rule_for(change.path)
    ]
    if not changes:
        return tree, []
    drivers = Patterns(config.driver_only)
    # The check and the landing mostly wire the same work to the same files, and the architect is paid by the call.
    key = digest(
        changes,
        [each for each in objects.files(tree) if drivers.match_file(each[0])],
        config.wire and tree,
    )
    if key not in job.wirings:
        entries, objections = _wire(job, trunk, tree, [change.path for change in changes])
        if objections:
            return onto, objections
        job.wirings[key] = entries
    return objects.edit(tree, job.wirings[key]), []


def _wire(
    job: Task, trunk: Trunk, tree: str, paths: list[str]
) -> tuple[dict[str, Entry | None], list[Objection]]:
    config, objects = trunk.config, job.session.objects
    job.say("wiring it in", "wire")
    with consulting.scratch_checkout(
        job, objects.draft(tree, [trunk.commit], f"Wiring {job.key}\n", AGENT)
    ) as checkout:
        if config.wire:
            env = preparation.environment(config, checkout.path, job.project.home) | {
                "LOOPTK_TASK": job.id
            }
            finished = job.supervisor.run(
                Command(
                    shell(config.wire),
                    checkout.path,
                    env,
                    _TIMEOUT,
                    "".join(f"{path}\n" for path in paths).encode(errors="replace"),
                )
            )
            if finished.status in NOT_RUNNABLE:
                problem = f"`{config.wire}` cannot be run: {clip(finished.output.strip(), 500)}. Mend it, and commit that."
                raise FileError(FILE, trunk.line_of("wire", "wire"), problem)
            failure = None if finished.succeeded else finished.output
        else:
            prompt = prompts.render(
                "wire", job, job.view(trunk), "architect", paths=paths, drivers=config.driver_only
            )
            result = calling.call(
                job, Brief(job.id, "architect", "wire", 1, prompt), checkout, "wire"
            )
            failure = None if result.status is AgentStatus.COMPLETE else result.summary
        if failure is not None:
            return {}, [
                Objection("wire", "The work could not be wired in.", clip(failure.strip(), 2000))
            ]
        made = objects.changes(tree, checkout.snapshot(preparation.caches(config)))
    taken = [change for change in made if trunk.policy.rule_for(change.path) is DRIVER]
    texts = [
        Edited(
            c.path,
            *(content(side, objects.blob).decode(errors="replace") for side in (c.old, c.new)),
        )
        for c in taken
    ]
    # The user's own command is trusted, and an agent is not.
    objections = [] if config.wire else contents.judge(texts, trunk.policy)[0]
    return {change.path: change.new for change in taken}, objections
