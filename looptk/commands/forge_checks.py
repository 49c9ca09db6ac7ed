"""What `doctor` checks where looptk uses a remote or a forge."""

import threading
from collections.abc import Iterator

from looptk.errors import LooptkError, Unavailable
from looptk.forge.finding import NoForge
from looptk.loop.preflight import Check
from looptk.project.project import Project
from looptk.proposals import remote
from looptk.proposals.remote import Remote
from looptk.referee import preparation
from looptk.text import listed


def everything(project: Project) -> Iterator[Check]:
    config = project.trunk_config()
    if config.proposes:
        yield _target(project)
    if config.uses_a_forge:
        yield _forge(project)
        yield _tokens(project)


def _failed(name: str, error: LooptkError) -> Check:
    if isinstance(error, Unavailable):
        return Check(name, error.why, f"{error.advice}.")
    return Check.failed_with(name, error)


def _target(project: Project) -> Check:
    try:
        target = Remote(project, threading.Event()).fetch()
    except LooptkError as error:
        return _failed("target", error)
    if not project.repository.objects.merge_base(project.trunk.tip(), target.commit):
        found = f"{project.trunk.name} shares no history with {target}"
        return Check("target", found, f"Start {project.trunk.name} from it.")
    return Check("target", f"pull requests are for {target}")


def _forge(project: Project) -> Check:
    config = project.trunk_config()
    try:
        forge = remote.forge_of(project)
        may_push = forge.may_push()
    except NoForge as error:  # branches can be pushed without one, and issues cannot be read
        failed = Check.failed_with("forge", error)
        return Check("forge", failed.found, failed.remedy, required=bool(config.issues.poll))
    except Unavailable as error:
        return _failed("forge", error)
    if config.proposes and not may_push:
        found = f"gh's login has no write access to {forge.name}"
        return Check("forge", found, "Log in as somebody who has.")
    return Check("forge", f"gh is logged in, and {forge.name} answers")


def _tokens(project: Project) -> Check:
    config = project.trunk_config()
    given = {name for agent in config.agents.every for name in agent.env}
    tokens = sorted(given.intersection(preparation.FORGE_TOKENS))
    if tokens:
        found = f"an agent's `env` has {listed(tokens)}"
        return Check("forge token", found, "Take it out, unless it needs that.", required=False)
    return Check("forge token", "agents and tests get none from looptk's environment")
