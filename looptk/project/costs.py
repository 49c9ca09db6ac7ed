"""What the agents of one run have used."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from looptk.agents.usage import Usage, total


@dataclass(frozen=True)
class Spend:
    """What one model used in one call."""

    task: str
    role: str
    asked: str | None
    """The model that the configuration named."""
    usage: Usage

    @property
    def substituted(self) -> bool:
        """Whether another model ran than the one that was asked for."""
        asked = _bare_name(self.asked)
        ran = _bare_name(self.usage.model)
        if not asked or not ran or asked in ("default", "auto"):
            return False
        # An alias, such as `sonnet`, is part of the name that it stands for.
        return asked not in ran and ran not in asked


def _bare_name(model: str | None) -> str:
    """Return a model's name without its provider, or a suffix such as `[1m]`."""
    return (model or "").lower().rpartition("/")[2].partition("[")[0]


@dataclass
class Ledger:
    spends: list[Spend] = field(default_factory=list)
    carried_over: float = 0
    """Dollars spent by a run that this one carries on from."""

    @property
    def cost(self) -> float:
        return self.carried_over + sum(spend.usage.cost or 0 for spend in self.spends)


def totalled(spends: Iterable[Spend]) -> dict[str, Any]:
    """Add the figures up. One is None if no agent reported it.

    `partial` says that some agent reported a cost and another did not.
    """
    usages = [spend.usage for spend in spends]
    figures = asdict(total(usages))
    del figures["model"]
    with_cost = [usage for usage in usages if usage.cost is not None]
    return {**figures, "partial": 0 < len(with_cost) < len(usages)}


def itemised(spends: list[Spend]) -> list[dict[str, Any]]:
    """Add the figures up for each task, role and model."""
    groups = defaultdict(list)
    for spend in spends:
        groups[spend.task, spend.role, spend.usage.model].append(spend)
    return [
        {"task": task, "role": role, "model": model, **totalled(group)}
        for (task, role, model), group in groups.items()
    ]
