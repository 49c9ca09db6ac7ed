"""Judges what a change says, in the files that a coder may write."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from looptk.config import Config
from looptk.referee.edited import Edited
from looptk.referee.protection.policy import Policy
from looptk.referee.results import Objection
from looptk.referee.signs import search
from looptk.referee.signs.sign import HINT, MEANINGS, SUPPRESSION, UNDER_TEST, Sign
from looptk.text import listed, one_line


def judge(files: Sequence[Edited], policy: Policy) -> tuple[list[Objection], list[Objection]]:
    """Return objections, and notes: signs too weak to refuse on, or left to the reviewer."""
    config = policy.config
    objections = [*_lost_tests(files, policy), *_outside(files, policy)]
    notes = []
    for edit, sign in search.added(files):
        if is_allowed(sign, config):
            continue
        objection = _objection_to(sign, edit.path)
        is_left_to_review = sign.rule == SUPPRESSION and config.reviews
        if sign.rule == HINT or is_left_to_review or _is_its_business(sign, edit.old, policy):
            notes.append(objection)
        else:
            objections.append(objection)
    objections += _too_large(files, config.limits.diff_lines)
    return objections, notes


def is_allowed(sign: Sign, config: Config) -> bool:
    """Return whether `allow:` names the sign's rule, or this very suppression."""
    if sign.rule in config.allow or f"{sign.rule}s" in config.allow:
        return True
    if sign.rule != SUPPRESSION:
        return False
    return any(_squeezed(allowed) in _squeezed(sign.text) for allowed in config.allow)


def _is_its_business(sign: Sign, old: str, policy: Policy) -> bool:
    """Return whether this is a use of pytest by code that is made to work with pytest."""
    if sign.rule != UNDER_TEST or not re.search(r"(?i)pytest|pluggy", sign.text):
        return False
    has_imported_it = bool(re.search(r"(?m)^\s*(?:import|from) _?pytest\b", old))
    return policy.is_a_pytest_plugin or (has_imported_it and sign.text.startswith("import "))


def _squeezed(text: str) -> str:
    return "".join(text.lower().lstrip("#").split())


def _objection_to(sign: Sign, path: str) -> Objection:
    what, way_out = MEANINGS[sign.rule]
    code = one_line(sign.text, 80)
    summary = f"{path}:{sign.line}: `{code}` {what} (rule: {sign.rule}). {way_out}"
    return Objection(sign.rule, summary.strip(), path=path)


def _too_large(files: Sequence[Edited], most: int | None) -> Iterator[Objection]:
    if not most:
        return
    size = sum(file.size for file in files)
    if size > most:
        largest_first = sorted(files, key=lambda file: file.size, reverse=True)
        largest = listed((file.path for file in largest_first), 3)
        yield Objection(
            "scope",
            f"The change has {size} lines ({largest}), and a task may have {most} (rule: scope). "
            "Keep only what this requirement needs.",
        )


def _lost_tests(files: Sequence[Edited], policy: Policy) -> Iterator[Objection]:
    """Object to each file whose embedded tests are not all still there, in it or in another."""
    kept: Counter[str] = Counter()
    for file in files:
        kept.update(policy.embedded(file.path, file.new))
    for file in files:
        had = Counter(policy.embedded(file.path, file.old))
        lost = list(had - kept)
        if lost:
            summary = (
                f"{file.path} holds tests, and one was changed or removed (rule: tests). "
                "Put it back as it was:"
            )
            yield Objection("tests", summary, one_line(lost[0], 600), file.path)
        kept -= had


def _outside(files: Sequence[Edited], policy: Policy) -> Iterator[Objection]:
    """Object to each added mention of a folder that holds another version of the project."""
    for file in files:
        added = "\n".join(file.added)
        for folder in policy.checkouts:
            if re.search(re.escape(folder) + r"(?![\w.-])", added):
                summary = (
                    f"{file.path} names the folder {folder}, which is no part of the commit "
                    "(rule: outside). Commit all the code, and use relative paths."
                )
                yield Objection("outside", summary, path=file.path)
