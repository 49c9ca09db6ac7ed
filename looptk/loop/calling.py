"""Calls the agent that plays a role, and keeps an eye on trunk while it works."""

import contextlib
from collections.abc import Iterator

from looptk.agents import attempt as agents
from looptk.agents.attempt import Result, Site
from looptk.agents.protocol import Brief
from looptk.config import FILE
from looptk.errors import FileError
from looptk.git.checkouts import Checkout
from looptk.loop import bypass
from looptk.loop.job import Job
from looptk.referee import preparation


def call(job: Job, brief: Brief, checkout: Checkout) -> Result:
    config = job.session.trunk().config
    agent = config.agents.playing(brief.role)
    if not agent:
        raise FileError(
            FILE, None, f"names no {brief.role}. Add `agents.{brief.role}` or `agents.default`, and commit it."
        )
    env = preparation.environment(config, checkout.path, job.project.home) | bypass.committer(job.key)
    with _watching(job):
        return agents.attempt(agent, brief, Site(checkout.path, env, job.supervisor))


@contextlib.contextmanager
def _watching(job: Job) -> Iterator[None]:
    job.session.watching[job.key] = job.remember(watch=job.session.trunk().commit).watch
    try:
        yield
    finally:
        end_watch(job)


def end_watch(job: Job) -> None:
    """Also called for a task whose run died while its agent was at work."""
    start = job.record.watch
    try:
        if start:
            bypass.undo(job.project, {job.key: start})
    finally:
        job.session.watching.pop(job.key, None)
        if start:
            job.remember(watch="")
