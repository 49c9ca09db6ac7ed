"""The failures that a door turns into a message and an exit status."""


class LooptkError(Exception):
    """Bad input or set-up. The message says what happened, where, and what to do next."""

    status = 2


class Refusal(LooptkError):
    """The answer is no: the task is held, the test failed, the guard refused."""

    status = 1


class FileError(LooptkError):
    """A file cannot be understood."""

    def __init__(self, name: str, line: int | None, problem: str) -> None:
        super().__init__(name, line, problem)

    def __str__(self) -> str:
        name, line, problem = self.args
        if line:
            return f"{name}:{line}: {problem}"
        return f"{name}: {problem}"


class HomeNotReady(LooptkError):
    """Trunk is checked out nowhere, or its checkout is in the middle of something."""


class InTheWay(Refusal):
    """A person's uncommitted file would be overwritten."""


class Unavailable(LooptkError):
    """The remote or its forge cannot be used now. That is no task's fault."""

    def __init__(self, why: str, advice: str) -> None:
        super().__init__(why, advice)
        self.why = why
        self.advice = advice

    def __str__(self) -> str:
        return f"{self.why}. {self.advice}, and try again."


class Cancelled(Exception):
    """The run was asked to end while it waited."""


def explained(error: BaseException) -> str:
    """Return the message for a LooptkError, an OSError or an interruption."""
    if isinstance(error, LooptkError):
        return str(error)
    if not isinstance(error, OSError):
        return "Interrupted."
    problem = f"{error.strerror or error}. Fix that and try again."
    if error.filename:
        return f"{error.filename}: {problem}"
    return problem


def to_get_extra(extra: str) -> str:
    """Return the advice for a missing extra. It names no installer: any may have been used."""
    return f"Install looptk again with its extra: looptk[{extra}]"
