"""GitHub, through `gh`."""

import contextlib
import re
from typing import Any
from urllib.parse import quote

from looptk.errors import LooptkError, Unavailable
from looptk.forge import gh
from looptk.forge.protocol import (
    Blocker,
    Check,
    Declined,
    Forge,
    Issue,
    PullRequest,
    Request,
    State,
)

Fields = dict[str, Any]

_MOST_ISSUES = 1000
"""The cap of GitHub's search."""
_OF_A_PULL_REQUEST = "number,url,state,headRefOid,mergeCommit,body,isCrossRepository"
_OF_AN_ISSUE = "number,url,title,body,state,milestone"
_VERDICTS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
_FAILURES = ("failure", "timed_out", "error")
_TIME_IN_A_LOG = r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z "


class GitHub(Forge):
    def __init__(self, host: str, repository: str) -> None:
        self.name = f"{host}/{repository}"
        self._host = host
        self._path = f"repos/{repository}"
        self._writers: dict[str, bool] = {}

    def _run(self, *arguments: str, stdin: str = "") -> str:
        return gh.run(self._host, *arguments, f"--repo={self.name}", stdin=stdin)

    def _json(self, *arguments: str, fields: str) -> Any:
        return gh.parsed(self._host, self._run(*arguments, f"--json={fields}"))

    def _api(self, path: str, *options: str) -> str:
        return gh.run(self._host, "api", f"--hostname={self._host}", self._path + path, *options)

    def _every(self, path: str, key: str = "") -> list[Fields]:
        """Return the items of every page of a list."""
        output = self._api(f"{path}?per_page=100", "--paginate", f"--jq=.{key}[] | @json")
        return [gh.parsed(self._host, line) for line in output.split("\n") if line]

    def may_push(self) -> bool:
        output = gh.run(self._host, "repo", "view", self.name, "--json=viewerPermission")
        permission = gh.parsed(self._host, output)["viewerPermission"]
        return permission not in ("READ", "TRIAGE")  # an app's is not shown

    def pull_requests_of(self, branch: str) -> list[PullRequest]:
        found = self._json(
            "pr", "list", f"--head={branch}", "--state=all", fields=_OF_A_PULL_REQUEST
        )
        return [_pull_request(each) for each in found if not each["isCrossRepository"]]

    def open(self, branch: str, target: str, title: str, body: str) -> PullRequest:
        options = (f"--head={branch}", f"--base={target}", f"--title={title}", "--body-file=-")
        output = self._run("pr", "create", *options, stdin=body)
        found = re.search(r"\S+/pull/(\d+)", output)
        if not found:
            raise Unavailable("gh did not say which pull request it has opened", "Look at it")
        return PullRequest(int(found[1]), found[0], body=body)

    def describe(self, number: int, body: str) -> None:
        self._run("pr", "edit", str(number), "--body-file=-", stdin=body)

    def merge_when_ready(self, number: int, head: str, method: str) -> None:
        options = ("--auto", f"--{method}", f"--match-head-commit={head}")
        self._run("pr", "merge", str(number), *options)

    def cancel_merge(self, number: int) -> None:
        if self._json("pr", "view", str(number), fields="autoMergeRequest")["autoMergeRequest"]:
            self._run("pr", "merge", str(number), "--disable-auto")

    def requests(self, number: int) -> list[Request]:
        return self._requests_for_changes(number) + self._line_comments(number)

    def _requests_for_changes(self, number: int) -> list[Request]:
        """A reviewer's later approval withdraws what they had asked for."""
        reviews = self._json("pr", "view", str(number), fields="reviews")["reviews"]
        latest = {_login(each["author"]): each for each in reviews if each["state"] in _VERDICTS}
        found = []
        for review in reviews:
            author = _login(review["author"])
            stands = review["state"] == "CHANGES_REQUESTED" == latest[author]["state"]
            if stands and self._may_write(author):
                found.append(Request(review["id"], f"{author} requests changes", review["body"]))
        return found

    def _line_comments(self, number: int) -> list[Request]:
        found = []
        for comment in self._every(f"/pulls/{number}/comments"):
            author = _login(comment["user"])
            line = comment.get("line") or comment.get("original_line")
            place = f"{comment['path']}:{line}" if line else comment["path"]
            if self._may_write(author):
                found.append(Request(str(comment["id"]), f"{author} at {place}", comment["body"]))
        return found

    def _may_write(self, login: str) -> bool:
        """An author's association will not do: a member or a collaborator may only read."""
        if login and login not in self._writers:
            try:
                answer = self._api(f"/collaborators/{quote(login, safe='')}/permission")
            except Declined as error:
                if "HTTP 404" not in str(error):
                    raise
                answer = "{}"
            permission = gh.parsed(self._host, answer).get("permission")
            self._writers[login] = permission in ("admin", "write")
        return self._writers.get(login, False)

    def own_comments(self, number: int) -> list[str]:
        comments = self._json("pr", "view", str(number), fields="comments")["comments"]
        return [each["body"] for each in comments if each["viewerDidAuthor"]]

    def comment(self, number: int, body: str) -> None:
        self._run("pr", "comment", str(number), "--body-file=-", stdin=body)

    def checks(self, commit: str) -> list[Check]:
        runs = self._every(f"/commits/{commit}/check-runs", "check_runs")
        statuses = self._every(f"/commits/{commit}/status", "statuses")
        return [*map(_check_run, runs), *map(_status, statuses)]

    def log_of(self, check: Check) -> str:
        if check.job:
            with contextlib.suppress(Declined):  # it has expired, or the token may not read it
                return re.sub(_TIME_IN_A_LOG, "", self._api(f"/actions/jobs/{check.job}/logs"))
        return ""

    def open_issues(self, label: str) -> list[Issue]:
        as_one_label = '"' + label.replace('"', '""') + '"'
        command = ("issue", "list", f"--label={as_one_label}", f"--limit={_MOST_ISSUES}")
        try:
            found = self._json(*command, fields=f"{_OF_AN_ISSUE},blockedBy")
        except Declined as error:
            if "blockedBy" not in str(error):
                raise
            found = self._json(*command, fields=_OF_AN_ISSUE)  # an older gh, or an older server
        if len(found) >= _MOST_ISSUES:
            raise LooptkError(
                f"{_MOST_ISSUES:,} open issues or more have the label {label}, "
                "and GitHub lists no more than that. Use a narrower label."
            )
        return sorted(map(_issue, found), key=lambda issue: issue.number)

    def issue(self, number: int) -> Issue | None:
        try:
            return _issue(self._json("issue", "view", str(number), fields=_OF_AN_ISSUE))
        except Declined as error:
            if "Could not resolve to an issue" in str(error):
                return None
            raise


def _login(account: Fields | None) -> str:
    """A deleted account has none."""
    return str((account or {}).get("login") or "")


def _pull_request(fields: Fields) -> PullRequest:
    return PullRequest(
        number=fields["number"],
        url=fields["url"],
        state=State[fields["state"]],
        head=fields["headRefOid"],
        merged_as=(fields["mergeCommit"] or {}).get("oid", ""),
        body=fields["body"],
    )


def _check_run(run: Fields) -> Check:
    output = run.get("output") or {}
    parts = [*(output.get(key) for key in ("title", "summary", "text")), run.get("html_url")]
    is_a_job = (run.get("app") or {}).get("slug") == "github-actions"
    return Check(
        name=run["name"],
        has_failed=run.get("conclusion") in _FAILURES,
        is_pending=run["status"] != "completed",
        summary="\n".join(filter(None, parts)),
        job=run["id"] if is_a_job else None,
    )


def _status(status: Fields) -> Check:
    return Check(
        name=status["context"],
        has_failed=status["state"] in _FAILURES,
        is_pending=status["state"] == "pending",
        summary="\n".join(filter(None, [status.get("description"), status.get("target_url")])),
    )


def _issue(fields: Fields) -> Issue:
    blockers = (fields.get("blockedBy") or {}).get("nodes") or []
    return Issue(
        number=fields["number"],
        url=fields["url"],
        title=fields["title"],
        body=fields["body"],
        is_open=fields["state"] == "OPEN",
        milestone=(fields["milestone"] or {}).get("title", ""),
        blockers=tuple(Blocker(each["url"], each["state"] == "OPEN") for each in blockers),
    )
