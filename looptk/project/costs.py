"""What the agents of one run have used."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from looptk.agents.usage import Usage, total


@dataclass(frozen=True)
class Spend:
    task: str
    role: str
    asked: str | None
    """The model that the configuration named."""
    usage: Usage

    @property
    def substituted(self) -> bool:
        """An alias, such as `sonnet`, is part of the name that it stands for."""
        asked, ran = (
            name.lower().rpartition("/")[2].partition("[")[0]
            for name in (self.asked or "", self.usage.model or "")
        )
        return (
            bool(asked and ran)
            and asked not in ("default", "auto")
            and asked not in ran
            and ran not in asked
        )


def totalled(spends: Iterable[Spend]) -> dict[str, Any]:
    """A figure is None if no agent reported it. `partial` says that some agent reported no cost and another did."""
    usages = [spend.usage for spend in spends]
    figures = {key: value for key, value in asdict(total(usages)).items() if key != "model"}
    return {**figures, "partial": len({usage.cost is None for usage in usages}) > 1}


def itemised(spends: list[Spend]) -> list[dict[str, Any]]:
    groups: dict[tuple[str, str, str | None], list[Spend]] = {}
    for spend in spends:
        groups.setdefault((spend.task, spend.role, spend.usage.model), []).append(spend)
    return [
        {"task": task, "role": role, "model": model, **totalled(group)}
        for (task, role, model), group in groups.items()
    ]
