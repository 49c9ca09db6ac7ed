"""What an unattended run has used so far, so that restarting the daemon does not reset its limits."""

import json
from dataclasses import asdict, dataclass

from looptk.loop.project import REFS, Project

REF = f"{REFS}tally"


@dataclass(frozen=True)
class Tally:
    landed: int = 0
    cost: float = 0
    seconds: float = 0


def load(project: Project) -> Tally:
    stored = project.repository.read(REF)
    return Tally(**json.loads(stored)) if stored else Tally()


def store(project: Project, tally: Tally | None) -> None:
    blob = project.repository.objects.write(json.dumps(asdict(tally)).encode()).oid if tally else None
    project.repository.set_refs({REF: blob})
