"""What the runners of compiled languages share: running again without what does not compile."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from looptk.referee.results import RunFault, SuiteResult
from looptk.referee.runners.protocol import Trial
from looptk.referee.unwritten.hiding import CompileError, Hiding


class Attempt(NamedTuple):
    result: SuiteResult
    errors: Sequence[CompileError] = ()


def until_it_compiles(
    trial: Trial, hiding: Hiding, attempt: Callable[[Trial], Attempt], plain_command: str = ""
) -> SuiteResult:
    """Run the suite, hiding more after each failure to compile, until no more can be hidden."""
    seen = attempt(trial)
    while hiding.hide(seen.errors):
        seen = attempt(trial)
    fault = seen.result.fault
    is_not_reached = fault and fault.kind is RunFault.NOT_REACHED
    if fault and is_not_reached and hiding.has_hidden and plain_command:
        # A linter may object to the gaps. Its complaint stands, and the tests run without it.
        alone = until_it_compiles(trial._replace(command=plain_command), hiding, attempt)
        return alone._replace(complaint=fault.text)
    return hiding.added_to(seen.result)
