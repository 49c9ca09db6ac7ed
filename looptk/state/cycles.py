"""Finds cycles of dependencies, without recursion, since a chain can be as long as the file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence


def reachable_from(roots: Iterable[str], needs: Mapping[str, Sequence[str]]) -> Iterator[list[str]]:
    """Yield the cycles that can be reached from `roots`, each starting and ending with one id."""
    finished: set[str] = set()
    for root in roots:
        if root in finished:
            continue
        # Each id on the way from the root, with those of its needs that are yet to be followed.
        path = {root: iter(needs[root])}
        while path:
            deepest = next(reversed(path))
            needed = next(path[deepest], None)
            if needed is None:
                path.popitem()
                finished.add(deepest)
            elif needed in path:
                names = list(path)
                start = names.index(needed)
                yield [*names[start:], needed]
            elif needed in needs and needed not in finished:
                path[needed] = iter(needs[needed])
