"""What looptk calls the things that it keeps in git. These spellings are a stored format."""

from looptk.text import slug

BRANCHES = "loop/"
PULL_BRANCHES = "looptk/"
"""On the remote."""
REFS = "refs/looptk/"
RECORDS = f"{REFS}tasks/"
SNAPSHOTS = f"{REFS}snapshots/"
STARTS = f"{REFS}starts/"
PINS = f"{REFS}pins/"
STASHES = f"{REFS}stashes/"
UNDONE = f"{REFS}undone/"
PULLS = f"{REFS}pulls/"
FETCHED = f"{REFS}fetched/"
PENDING_MOVE = f"{REFS}landing"
PROPOSAL = f"{REFS}proposal"
TALLY = f"{REFS}tally"

BASELINE = "baseline"
"""The id of the side task that repairs a red trunk."""
SIDE_TASK = "_"
"""Starts a side task's key. No slug starts with it, so the key cannot be a row's."""

AGENT = ("looptk agent", "agent@looptk.invalid")
"""The committer of everything that is written in a task's worktree on the loop's behalf."""


def branch_for(row_id: str) -> str:
    return BRANCHES + slug(row_id)
