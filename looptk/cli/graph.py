"""Lays the dependencies out in layers, each row to the right of what it needs."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from looptk.state.backlog import Backlog

MOST = 600
"""How many rows are drawn."""

# In pixels.
_MARGIN = 2
_BOX_HEIGHT = 26
_BOX_PADDING = 40
_CHARACTER_WIDTH = 8
_ROW_HEIGHT = 36
_GAP_BETWEEN_LAYERS = 44

_MOST_CHARACTERS = 24


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True)
class Graph:
    places: dict[str, Point]
    """The top left corner of each row's box."""
    edges: list[str]
    """SVG paths."""
    box: tuple[int, int]
    """The width and height of every box."""
    size: tuple[int, int]
    left_out: int


def layout(backlog: Backlog) -> Graph:
    """Return the graph of the rows that need another or are needed. Open rows get room first."""
    connected = _connected_rows(backlog)
    open_first = sorted(connected, key=lambda name: name not in backlog.open)
    shown = set(open_first[:MOST])
    needs = {}
    for name, others in connected.items():
        if name in shown:
            needs[name] = [other for other in others if other in shown]

    longest_id = max(map(len, needs), default=0)
    box_width = _BOX_PADDING + _CHARACTER_WIDTH * min(longest_id, _MOST_CHARACTERS)
    places = _places(needs, box_width)
    edges = []
    for name, place in places.items():
        for other in needs[name]:
            edges.append(_edge(places[other], place, box_width))

    last_x = max((place.x for place in places.values()), default=0)
    last_y = max((place.y for place in places.values()), default=0)
    return Graph(
        places=places,
        edges=edges,
        box=(box_width, _BOX_HEIGHT),
        size=(last_x + box_width + _MARGIN, last_y + _BOX_HEIGHT + _MARGIN),
        left_out=len(connected) - len(shown),
    )


def _connected_rows(backlog: Backlog) -> dict[str, list[str]]:
    """Return what each row needs, less the rows that neither need another nor are needed."""
    needs = {}
    needed = set()
    for name in backlog.rows:
        needs[name] = [other for other in backlog.dependencies(name) if other in backlog]
        needed.update(needs[name])
    return {name: others for name, others in needs.items() if others or name in needed}


def _depths(needs: dict[str, list[str]]) -> dict[str, int]:
    """Return the length of the longest chain under each row. An edge that closes a cycle is cut."""
    depths: dict[str, int] = {}
    for root in needs:
        if root in depths:
            continue
        # Each row on the way from the root, with those of its needs that are yet to be followed.
        path = {root: iter(needs[root])}
        while path:
            name = next(reversed(path))
            other = next(path[name], None)
            if other is None:
                path.popitem()
                chains = [depths[each] + 1 for each in needs[name] if each in depths]
                depths[name] = max(chains, default=0)
            elif other not in depths and other not in path:
                path[other] = iter(needs[other])
    return depths


def _places(needs: dict[str, list[str]], box_width: int) -> dict[str, Point]:
    """Put each row in its layer, about level with what it needs, so that few edges cross."""
    layers = defaultdict(list)
    for name, depth in _depths(needs).items():
        layers[depth].append(name)

    places: dict[str, Point] = {}
    for depth, names in sorted(layers.items()):
        x = _MARGIN + depth * (box_width + _GAP_BETWEEN_LAYERS)
        wanted_y = {name: _mean_y(needs[name], places) for name in names}
        first_free_y = _MARGIN
        for name in sorted(names, key=lambda name: wanted_y[name]):
            y = max(first_free_y, int(wanted_y[name]))
            places[name] = Point(x, y)
            first_free_y = y + _ROW_HEIGHT
    return places


def _mean_y(names: list[str], places: dict[str, Point]) -> float:
    levels = [places[name].y for name in names if name in places]
    if not levels:
        return 0
    return fmean(levels)


def _edge(source: Point, target: Point, box_width: int) -> str:
    """Return a curve from the right side of one box to the left side of another."""
    start = Point(source.x + box_width, source.y + _BOX_HEIGHT // 2)
    end = Point(target.x, target.y + _BOX_HEIGHT // 2)
    bend = _GAP_BETWEEN_LAYERS // 2
    controls = f"{start.x + bend} {start.y} {end.x - bend} {end.y}"
    return f"M{start.x} {start.y}C{controls} {end.x} {end.y}"
