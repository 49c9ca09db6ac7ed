"""What each of the dashboard's boxes says. It is all `Text`, so none is read as markup."""

import time

from rich.text import Text

from looptk.dashboard.view import Snapshot
from looptk.text import listed, one_line

_MOST_LANES = 5
_MOST_READY = 6
_MOST_FOLLOWUPS = 3
_NARROWEST_ID = 5
_WIDEST_ID = 24


def head(seen: Snapshot) -> Text:
    """Return the top line: whether the loop runs, what it has cost, and how far it is."""
    facts = ["running" if seen.running else "not running", f"cost {_cost(seen)}"]
    if seen.total is not None:
        facts.append(f"{seen.complete} of {seen.total} complete")
    if seen.milestone:
        facts.append(one_line(seen.milestone))
    return Text.assemble(("looptk  ", "bold"), " · ".join(facts))


def _cost(seen: Snapshot) -> str:
    if seen.cost is None:
        return "absent"
    if seen.partial:
        return f"${seen.cost:.2f}+"
    return f"${seen.cost:.2f}"


def lanes(seen: Snapshot, selected: str | None) -> Text:
    """Return a line for each lane that fits, scrolled so that the selected one shows."""
    names = [lane["id"] for lane in seen.lanes]
    if not names and seen.running:
        return Text("Between tasks.")
    if not names:
        return Text("Nothing is running. To start, run: looptk run")

    first = 0
    if selected in names:
        first = max(0, names.index(selected) - _MOST_LANES + 1)
    width = min(max(_NARROWEST_ID, *map(len, names)), _WIDEST_ID)
    lines = []
    for lane in seen.lanes[first : first + _MOST_LANES]:
        name = one_line(lane["id"] or "trunk", width)
        stage = one_line(lane["stage"])
        elapsed = _elapsed(lane["since"])
        words = f"{name:<{width}}  {stage:<8} {elapsed:>5}  {one_line(lane['text'])}"
        if lane["id"] == selected:
            lines.append(Text(f"> {words}", "bold"))
        else:
            lines.append(Text(f"  {words}"))
    if len(names) > _MOST_LANES:
        lines.append(Text(f"  and {len(names) - _MOST_LANES} more"))
    return Text("\n").join(lines)


def _elapsed(since: float) -> str:
    minutes, seconds = divmod(max(0, int(time.time() - since)), 60)
    return f"{minutes}:{seconds:02}"


def ready(seen: Snapshot) -> Text:
    """Return the first of the ready tasks."""
    if seen.ready:
        return Text(one_line(listed(seen.ready, _MOST_READY)))
    if seen.total is None:
        return Text("Unknown.")
    return Text("Nothing.")


def followups(seen: Snapshot) -> Text:
    """Return a line for each of the first open followups."""
    lines = []
    for item in seen.followups[:_MOST_FOLLOWUPS]:
        lines.append(one_line(f"{item['id']} {item['severity']} {item['title']}"))
    return Text("\n".join(lines) or "None.")


def needs(seen: Snapshot) -> Text:
    """Return what waits for a person: a stop, any problem with the files, and the followups."""
    lines = []
    if seen.stop:
        lines.append(f"Stopped with {seen.stop['stop']}: {seen.stop['why']}")
        lines.append(seen.stop["needs"])
    lines += seen.problems
    lines += [f"{item['id']}: {item['command']}" for item in seen.followups[:_MOST_FOLLOWUPS]]
    return Text("\n".join(one_line(line) for line in lines if line))
