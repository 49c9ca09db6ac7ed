"""What a plugin may import. These are looptk's only public Python names; see docs/plugins.md."""

from looptk.agents.protocol import Account, Adapter, AgentStatus, Brief, Conversation, Launch
from looptk.agents.usage import Usage
from looptk.config import Agent, Suite
from looptk.git.changes import Change
from looptk.process.supervisor import Finished
from looptk.referee.gates.protocol import Gate, GateRequest, GateResult
from looptk.referee.links import Link
from looptk.referee.results import (
    CaseOutcome,
    CaseResult,
    Doubt,
    Fault,
    Objection,
    RunFault,
    SuiteResult,
)
from looptk.referee.runners.protocol import Protected, Runner, Selection, Trial

__all__ = [
    "Account",
    "Adapter",
    "Agent",
    "AgentStatus",
    "Brief",
    "CaseOutcome",
    "CaseResult",
    "Change",
    "Conversation",
    "Doubt",
    "Fault",
    "Finished",
    "Gate",
    "GateRequest",
    "GateResult",
    "Launch",
    "Link",
    "Objection",
    "Protected",
    "RunFault",
    "Runner",
    "Selection",
    "Suite",
    "SuiteResult",
    "Trial",
    "Usage",
]
