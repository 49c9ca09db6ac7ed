"""How the built-in adapters spell `Account.conversation`."""

import json
from collections.abc import Iterable
from dataclasses import astuple
from typing import NamedTuple

from looptk.agents.adapters import events
from looptk.agents.usage import Usage


class Bookmark(NamedTuple):
    id: str = ""
    usage: tuple[Usage, ...] = ()
    """The conversation's usage so far, which a program may report again when it resumes."""


def write(conversation: str, usage: Iterable[Usage] = ()) -> str:
    if not conversation:
        return ""
    return json.dumps({"id": conversation, "usage": [astuple(each) for each in usage]})


def read(text: str) -> Bookmark:
    """Return what `write` was given. Any other text is an empty bookmark."""
    fields = events.parsed(text)
    conversation = events.word(fields, "id")
    if not events.is_id(conversation):
        return Bookmark()
    try:
        return Bookmark(conversation, tuple(Usage(*each) for each in fields["usage"]))
    except (TypeError, KeyError):
        return Bookmark()
