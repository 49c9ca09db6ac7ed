"""Lays the dependencies out in layers, each row to the right of what it needs."""

from dataclasses import dataclass
from statistics import fmean

from looptk.state.backlog import Backlog

MOST = 600
_HEIGHT, _ROW, _GAP = 26, 36, 44


@dataclass(frozen=True)
class Graph:
    places: dict[str, tuple[int, int]]
    edges: list[str]
    """SVG paths."""
    box: tuple[int, int]
    size: tuple[int, int]
    left_out: int


def _depths(needs: dict[str, list[str]]) -> dict[str, int]:
    """The longest chain under each row, without recursion. An edge that closes a cycle does not count."""
    depths: dict[str, int] = {}
    for root in needs:
        path = {} if root in depths else {root: iter(needs[root])}
        while path:
            name = next(reversed(path))
            if (other := next(path[name], None)) is None:
                path.popitem()
                depths[name] = max(
                    (depths[each] + 1 for each in needs[name] if each in depths), default=0
                )
            elif other not in depths and other not in path:
                path[other] = iter(needs[other])
    return depths


def layout(backlog: Backlog) -> Graph:
    every = {
        name: [each for each in backlog.dependencies(name) if each in backlog]
        for name in backlog.rows
    }
    needed = {each for others in every.values() for each in others}
    joined = [name for name in every if every[name] or name in needed]
    shown = set(sorted(joined, key=lambda name: name not in backlog.open)[:MOST])
    needs = {
        name: [each for each in every[name] if each in shown] for name in joined if name in shown
    }
    layers: dict[int, list[str]] = {}
    for name, depth in _depths(needs).items():
        layers.setdefault(depth, []).append(name)
    width = 24 + 8 * min(max(map(len, needs), default=0) + 2, 26)
    places: dict[str, tuple[int, int]] = {}
    for depth, names in sorted(layers.items()):
        # Level with what it needs, so that few edges cross.
        wanted = {
            name: fmean([places[each][1] for each in needs[name] if each in places] or [0])
            for name in names
        }
        free = 2
        for name in sorted(names, key=wanted.__getitem__):
            places[name] = (2 + depth * (width + _GAP), max(free, int(wanted[name])))
            free = places[name][1] + _ROW
    edges = []
    for name, (x, y) in places.items():
        for left, top in map(places.__getitem__, needs[name]):
            start, high, low = left + width, top + _HEIGHT // 2, y + _HEIGHT // 2
            edges.append(
                f"M{start} {high}C{start + _GAP // 2} {high} {x - _GAP // 2} {low} {x} {low}"
            )
    right, bottom = (max((place[axis] for place in places.values()), default=0) for axis in (0, 1))
    return Graph(
        places,
        edges,
        (width, _HEIGHT),
        (right + width + 2, bottom + _HEIGHT + 2),
        len(joined) - len(shown),
    )
