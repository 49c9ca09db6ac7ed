"""The part of the pipeline that `run --from` and `--until` ask for."""

from dataclasses import dataclass

from looptk.config import FILE, STAGES, Config
from looptk.errors import LooptkError

STEPS = (*STAGES[: STAGES.index("deploy")], "land", "deploy")
"""In order. Landing is a step, and no stage, because it cannot be switched off."""


def steps_on(config: Config) -> list[str]:
    """Return the steps that a configuration switches on, in order."""
    return [step for step in STEPS if step in (*config.stages, "code", "land")]


@dataclass(frozen=True)
class Span:
    first: str | None = None
    last: str | None = None

    def __contains__(self, step: str) -> bool:
        return not self.starts_after(step) and not self.ends_before(step)

    def starts_after(self, step: str) -> bool:
        return self.first is not None and STEPS.index(self.first) > STEPS.index(step)

    def ends_before(self, step: str) -> bool:
        return self.last is not None and STEPS.index(self.last) < STEPS.index(step)

    def closes_rows(self, config: Config) -> bool:
        """Return whether a task that gets through this span is COMPLETE."""
        return not self.ends_before(steps_on(config)[-1])

    def require_in(self, config: Config) -> None:
        """Raise an error unless both ends are switched on, and in order."""
        if self.first and self.ends_before(self.first):
            raise LooptkError(
                f"--from {self.first} comes after --until {self.last}. "
                f"The order is: {', '.join(STEPS)}."
            )
        for step in (self.first, self.last):
            if step and step not in steps_on(config):
                raise LooptkError(
                    f"The {step} stage is not on. Add it to `stages` in {FILE}, and commit that."
                )
