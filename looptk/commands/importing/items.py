"""One entry of another tool's backlog, in the terms that all formats share."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from looptk.state import requirements
from looptk.state.backlog import Backlog
from looptk.state.requirements import Status

OPTIONAL = "optional"

_DONE = ("closed", "finished", "merged", "passed", "resolved", "shipped")
_UNDER_WAY = ("doing", "hooked", "inreview", "review", "started", "testing")
_OPEN = ("new", "ready")


@dataclass(frozen=True)
class Item:
    id: str
    text: str
    status: Status = Status.MISSING
    set_aside: str = ""
    """Why nobody is to work on it."""
    left_out: str = ""
    """Why it gets no row, as words to follow its name."""
    priority: str = ""
    milestone: str = ""
    category: str = ""
    details: str = ""
    document: str = ""
    depends: tuple[str, ...] = ()
    waits_for_each: bool = False
    """It is set aside if one of those has no row, where others just lose that dependency."""
    parent: str = ""
    """An item that is made up of this one and others."""
    is_only_a_title: bool = False
    """If it has parts, then it has no work of its own."""
    origin: str = ""
    """Tells it from an item of another backlog with the same id."""
    former_id: str = ""
    """The id that it gets when its file is read as a plain checklist."""

    def with_status(self, word: str) -> "Item":
        """Return the item with the status that another tool's word stands for."""
        plain = "".join(filter(str.isalnum, word.lower()))
        status = requirements.known_status(plain)
        if status or plain in _OPEN:
            return replace(self, status=status or Status.MISSING)
        if plain in _DONE:
            return replace(self, status=Status.COMPLETE)
        if plain in _UNDER_WAY:
            return replace(self, status=Status.PARTIAL)
        if requirements.sets_aside(plain):
            return replace(self, set_aside=word)
        return replace(self, set_aside=f"its status, {word}, is unknown")


@dataclass(frozen=True)
class Source:
    """A file or a folder to read."""

    path: Path
    home: Path
    known: Backlog
    mismatches: list[str] = field(default_factory=list)
    """A reader adds what it finds at odds."""

    @property
    def name(self) -> str:
        """Its path from home, if it is in there."""
        is_inside = self.path.is_relative_to(self.home)
        return self.path.relative_to(self.home).as_posix() if is_inside else self.path.name


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text.strip("\n") for text in texts if text.strip())
