"""A gate that is a command line, which must succeed."""

from dataclasses import dataclass

from looptk.process.supervisor import Ending
from looptk.referee.gates.protocol import Gate, GateRequest, GateResult
from looptk.referee.results import Objection
from looptk.text import clip


@dataclass(frozen=True)
class ShellGate(Gate):
    name: str
    command: str

    def judge(self, request: GateRequest) -> GateResult:
        finished = request.shell(self.command)
        if finished.succeeded:
            return GateResult()
        output = clip(finished.output.strip(), 3000)
        if finished.ending is Ending.TIMEOUT:
            output = f"It did not end within {finished.seconds:.0f} s.\n{output}"
        summary = f"The {self.name} gate failed (`{self.command}`)."
        return GateResult([Objection("gate", summary, output)])
