"""After landing: deploy, check it live, and only then call the row complete."""

import contextlib
import os
import re
import shlex
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from filelock import Timeout

from looptk.errors import Cancelled
from looptk.process.supervisor import Command, Ending, shell
from looptk.project import records
from looptk.project.stops import Reason, Stuck
from looptk.referee import preparation
from looptk.state import files
from looptk.state.requirements import Status
from looptk.task import consulting
from looptk.task.task import Task
from looptk.text import printable, slug
from looptk.trunk import closing, messages
from looptk.trunk import move as advance
from looptk.trunk import push as pushing
from looptk.trunk.view import Trunk

_SECRET_NAME = r"(?i)key|token|secret|pass|pwd.|credential|auth|cookie|dsn|private|webhook"
_HARMLESS_NAME = r"PATH|(?:OLD)?PWD|HOME|SHELL|USER|LOGNAME|LANG|LC_\w+|TERM\w*|TMPDIR|HOSTNAME|PYTHONPATH|VIRTUAL_ENV|LOOPTK_(?:TASK|COMMIT)|_"
_TAIL = 15


def awaits(trunk: Trunk, name: str) -> bool:
    """The row's code has landed, or may have, and nobody has seen it live. Only a live check closes such a row."""
    if not trunk.config.deploys or name not in trunk.rows.open:
        return False
    return (
        bool(records.load(trunk.project, slug(name)).landed)
        or trunk.rows[name].status is Status.PARTIAL
    )


def deploy(job: Task) -> str:
    """Returns the commit that records the evidence."""
    project, settings = job.project, job.session.trunk().config.deploy
    with _in_flight(job):
        trunk = job.session.trunk()
        if trunk.config.push:
            pushing.push(project)
        with consulting.scratch_checkout(job, trunk.commit, "deploys") as checkout:
            env = preparation.environment(trunk.config, checkout.path, project.home)
            env.update(LOOPTK_TASK=job.id, LOOPTK_COMMIT=trunk.commit)
            evidence = list[str]()

            def run(line: str | None, seconds: float) -> bool:
                passed, output = _run(job, str(line), checkout.path, env, seconds)
                evidence[:] = [
                    each
                    for each in evidence
                    if not each.startswith(f"$ {masked(str(line), env)}\n")
                ]
                tail = masked(output, env).strip().splitlines()[-_TAIL:]
                evidence.append(
                    "\n".join([f"$ {masked(str(line), env)}", *(each[:200] for each in tail), ""])
                )
                return passed

            # A deployment that was under way when the run died may well have got through.
            if not (job.record.deploying and run(settings.verify, settings.timeout)):
                job.remember(deploying=True)
                job.say(f"deploying {trunk.commit[:8]}", "deploy")
                if not run(settings.command, settings.timeout):
                    raise _failed(job, "its deployment failed", evidence)
                job.say("checking it live", "deploy")
                deadline, pause = time.monotonic() + settings.timeout, 0.25
                while not run(settings.verify, max(deadline - time.monotonic(), 1)):
                    if time.monotonic() >= deadline:
                        raise _failed(
                            job,
                            f"its live check did not pass within {settings.timeout:g} s",
                            evidence,
                        )
                    if job.session.cancel.wait(
                        min(pause := min(2 * pause, 15), max(deadline - time.monotonic(), 0))
                    ):
                        raise Cancelled
        return _complete(job, trunk.commit, evidence)


@contextlib.contextmanager
def _in_flight(job: Task) -> Iterator[None]:
    lock = files.file_lock(job.project.runtime / pushing.DEPLOY_LOCK)
    while not lock.is_locked:
        with contextlib.suppress(Timeout):
            lock.acquire(timeout=0.2)
        if job.session.cancel.is_set() and not lock.is_locked:
            raise Cancelled
    try:
        yield
    finally:
        lock.release()


def _run(job: Task, line: str, cwd: Path, env: dict[str, str], seconds: float) -> tuple[bool, str]:
    # A service that the command starts lives on, so it writes to a file and not to a pipe that will close.
    with tempfile.NamedTemporaryFile(prefix="looptk-deploy-") as output:
        argv = shell(f"exec >> {shlex.quote(output.name)} 2>&1\n{line}")
        finished = job.supervisor.run(Command(argv, cwd, env, seconds, linger=True))
        output.seek(max(output.seek(0, os.SEEK_END) - (1 << 16), 0))
        text = printable(output.read().decode(errors="replace"))
    ending = (
        "did not end in time"
        if finished.ending is Ending.TIMEOUT
        else f"exit status {finished.status}"
    )
    return finished.succeeded, f"{text.rstrip()}\n({ending})"


def masked(text: str, env: dict[str, str]) -> str:
    """Hide values from the environment: short ones if their name suggests a secret, and long ones whatever it is."""
    secrets = {
        part.strip(): name
        for name, value in env.items()
        for part in (*value.splitlines(), *re.findall(r"://[^:/@]*:([^@]+)@", value))
        if not re.fullmatch(_HARMLESS_NAME, name)
        and len(part.strip()) >= (4 if re.search(_SECRET_NAME, name) or "@" in value else 16)
    }
    for value in sorted(secrets, key=len, reverse=True):
        text = text.replace(value, f"[${secrets[value]}]")
    return text


def _failed(job: Task, what: str, evidence: list[str]) -> Stuck:
    job.remember(deploying=False)
    return Stuck(
        Reason.BLOCKER,
        f"{job.id} has landed, and {what}",
        "Mend the deployment",
        "\n".join(evidence),
    )


def _complete(job: Task, deployed: str, evidence: list[str]) -> str:
    with job.session.turn(), job.project.writing():
        trunk = job.session.trunk()
        row = job.row(trunk)
        trailers = [("Requirement", job.id), ("Deployed", deployed)]
        message = messages.compose(
            f"Complete {job.id}: it is live", trailers, quoted="\n".join(evidence)
        )
        how = {row: f"Deployed as {deployed[:12]}, and checked live."}
        step = replace(closing.step(trunk, message, how, reviewed=not trunk.link(row)), always=True)
        return str(advance.advance(job.project, trunk.commit, [step])[0])
