"""Runs `gh`, which holds the login, and says why it failed."""

import json
import os
import re
import subprocess
from typing import Any

from looptk import log
from looptk.errors import Unavailable
from looptk.forge.protocol import Declined
from looptk.text import one_line, to_bytes

PROGRAM = "gh"

_SECONDS = 120
_NEEDS_A_LOGIN = 4
_UNATTENDED = {
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "false",
    "NO_COLOR": "1",
}
_WOULD_ALTER_ITS_OUTPUT = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG")
_OUTAGE = r"""(?ix)
    HTTP\ 5\d\d | error\ connecting | dial\ tcp | proxyconnect | time[d ]*out | \bEOF\b
    | connection\ re(?:set|fused) | something\ went\ wrong
"""


def run(host: str, *arguments: str, stdin: str = "") -> str:
    """Return what gh prints."""
    env = {key: value for key, value in os.environ.items() if key not in _WOULD_ALTER_ITS_OUTPUT}
    try:
        done: subprocess.CompletedProcess[bytes] = log.run(
            [PROGRAM, *arguments],
            cwd="/",  # outside any repository, so that it can touch no branch
            env=env | _UNATTENDED,
            input=to_bytes(stdin),
            capture_output=True,
            timeout=_SECONDS,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"{host} did not answer in {_SECONDS} s", "Wait for it") from None
    if done.returncode != 0:
        raise _failure(host, done.returncode, done.stderr.decode(errors="replace"))
    return done.stdout.decode(errors="replace")


def parsed(host: str, output: str) -> Any:
    try:
        return json.loads(output)
    except ValueError:
        why = f"{host} answered with something other than JSON: {one_line(output, 100)}"
        raise Unavailable(why, "See to the network's proxy") from None


def _failure(host: str, status: int, stderr: str) -> Unavailable:
    said = one_line(stderr, 300)
    login = f"gh auth login --hostname {host}"
    if status == _NEEDS_A_LOGIN or re.search(r"Requires authentication|be authenticated", said):
        return Unavailable(f"gh is not logged in to {host}", f"Log in with `{login}`")
    if "HTTP 401" in stderr or "Bad credentials" in stderr:
        return Unavailable(f"{host} refuses gh's token", f"Renew it, or log in with `{login}`")
    if re.search(r"(?i)rate limit|HTTP 429|submitted too quickly", stderr):
        return Unavailable(f"{host}'s rate limit is used up", "Wait for up to an hour")
    if re.search(_OUTAGE, stderr):
        return Unavailable(f"{host} does not answer ({said})", "Wait for it")
    return Declined(f"gh failed ({said})", "See to that, and to the rights of gh's token")
