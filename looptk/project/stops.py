"""The reasons for which a run ends."""

import enum

from looptk.errors import LooptkError

_PAUSES = (60, 120, 270, 1200, 2400, 3600)
"""The short ones stay inside a prompt cache's five minutes."""

HOW_TO_ANSWER = "Write your answer in its Notes or give it with --note"
"""The advice for a task that is parked behind an agent's question."""


class Reason(enum.StrEnum):
    DONE = "done"
    BOUNDARY = "boundary"
    BUDGET = "budget"
    BLOCKER = "blocker"
    RUNAWAY = "runaway"
    CANCELLED = "cancelled"
    BASELINE = "baseline"
    DRIFT = "drift"
    STALLED = "stalled"

    @property
    def exit_status(self) -> int:
        return 0 if self in (Reason.DONE, Reason.BOUNDARY) else 3


class Stop(LooptkError):
    """Ends a run. `why` says what happened, and `needs` what a person must do."""

    status = 3

    def __init__(
        self, reason: Reason, why: str, needs: str = "", *, noted: bool = True, retry: bool = False
    ) -> None:
        super().__init__(reason, why, needs)
        self.reason = reason
        self.why = why
        self.needs = needs
        self.noted = noted
        """It is written to NEXT.md, where it holds the daemon until a person answers."""
        self.retry = retry
        """Its cause may pass by itself."""

    def __str__(self) -> str:
        return f"{self.why}. {self.needs}".strip()


class Bypassed(Stop):
    """Trunk holds a commit that passed no gate. No other stop may hide this one."""


class Stuck(Stop):
    """One task cannot go on without a person. It is parked."""

    def __init__(self, reason: Reason, why: str, advice: str, detail: str = "") -> None:
        super().__init__(reason, why, advice)
        self.detail = detail


def requested() -> Stop:
    return Stop(Reason.CANCELLED, "a person ran `looptk stop`", "To go on, run: looptk resume")


def pause_after(failures: int) -> int:
    """Return the seconds to wait before a new try, given the failures before this one."""
    return _PAUSES[min(failures, len(_PAUSES) - 1)]
