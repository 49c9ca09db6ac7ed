"""A stand-in for GitHub on loopback, which the real gh reaches as its proxy.

It reads branches from a real bare repository. Tests set its other state directly.
"""

import json
import re
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

HOST = "github.localhost"
REPOSITORY = "games/words"
URL = f"http://{HOST}/{REPOSITORY}"

FAILURES = {
    "token": (401, "Bad credentials"),
    "rate": (403, "API rate limit exceeded for user ID 1."),
    "outage": (502, "Bad Gateway"),
}
_PAGE = 100


@dataclass
class Pull:
    number: int
    branch: str
    base: str
    title: str
    body: str
    state: str = "OPEN"
    head: str = ""
    merged_as: str = ""
    auto_merge: str = ""
    reviews: list = field(default_factory=list)
    line_comments: list = field(default_factory=list)
    replies: list = field(default_factory=list)

    def review(self, login, state, body=""):
        name = f"PRR_{self.number}_{len(self.reviews)}"
        self.reviews.append({"id": name, "author": {"login": login}, "state": state, "body": body})

    def comment_on(self, login, path, line, body):
        number = self.number * 1000 + len(self.line_comments)
        comment = {"id": number, "user": {"login": login}, "path": path, "line": line}
        self.line_comments.append(comment | {"body": body})


@dataclass
class Issue:
    number: int
    title: str
    body: str = ""
    label: str = "loop"
    state: str = "OPEN"
    milestone: str = ""
    blocked_by: tuple = ()


class StandIn:
    def __init__(self, bare):
        self.pulls = []
        self.issues = {}
        self.checks = {}
        """For each commit, the conclusion of each check by name. None is pending."""
        self.rights = {"maintainer": "write", "reader": "read"}
        self.may_push = True
        self.failure = None
        self.fails_only = ""
        """The one operation that `failure` hits."""
        self.unknown = []
        self._bare = bare
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    @property
    def env(self):
        proxy = f"http://127.0.0.1:{self._server.server_port}"
        return {"GH_HOST": HOST, "GH_TOKEN": "dummy", "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def add_issue(self, number, title, **fields):
        self.issues[number] = Issue(number, title, **fields)
        return self.issues[number]

    def answer(self, path, request):
        """Return the status and the body for a request."""
        named = re.search(r"\b(?:query|mutation) (\w+)", request.get("query", ""))
        name = named[1] if named else path
        if self.failure and self.fails_only in ("", name):
            status, message = FAILURES[self.failure]
            return status, {"message": message}
        if not named:
            return self._rest(path.removeprefix(f"/repos/{REPOSITORY}"))
        if re.search(r"_(?:fields\d?|enumValues)$", name):  # gh asks what the server can do
            return 200, {"data": {}}
        operation = getattr(self, name, None)
        if not operation:
            self.unknown.append(request)
            return 400, {"message": f"the stand-in has no {name}"}
        data = operation(request.get("variables") or {})
        return 200, data if "errors" in data else {"data": data}

    def _rest(self, path):
        match path.split("/")[1:]:
            case ["pulls", number, "comments"]:
                return 200, self._pull(number).line_comments
            case ["collaborators", login, "permission"] if login in self.rights:
                return 200, {"permission": self.rights[login]}
            case ["commits", commit, "check-runs"]:
                checks = self.checks.get(commit, {}).items()
                return 200, {"check_runs": [_check_run(*each) for each in checks]}
            case ["commits", _, "status"]:
                return 200, {"statuses": []}
            case ["actions", "jobs", _, "logs"]:
                return 200, "2026-12-01T00:00:00.1Z fails on Windows\n##[error]Exit 1\nClean-up\n"
        return 404, {"message": "Not Found"}

    def _pull(self, name):
        return self.pulls[int(str(name).removeprefix("PR_")) - 101]

    def _fields(self, pull):
        if pull.state == "OPEN":
            command = ["git", "rev-parse", "--verify", "--quiet", f"refs/heads/{pull.branch}"]
            found = subprocess.run(command, cwd=self._bare, capture_output=True, text=True)
            pull.head = found.stdout.strip() or pull.head
        replies = [{"body": body, "viewerDidAuthor": True} for body in pull.replies]
        return {
            "id": f"PR_{pull.number}",
            "number": pull.number,
            "url": f"{URL}/pull/{pull.number}",
            "state": pull.state,
            "title": pull.title,
            "body": pull.body,
            "baseRefName": pull.base,
            "headRefName": pull.branch,
            "headRefOid": pull.head,
            "isCrossRepository": False,
            "mergeStateStatus": "BLOCKED",
            "mergeCommit": {"oid": pull.merged_as} if pull.merged_as else None,
            "autoMergeRequest": {"mergeMethod": pull.auto_merge} if pull.auto_merge else None,
            "reviews": {"nodes": pull.reviews},
            "comments": {"nodes": replies},
        }

    def _issue(self, issue):
        blockers = [self._issue(self.issues[number]) for number in issue.blocked_by]
        return {
            "__typename": "Issue",
            "number": issue.number,
            "url": f"{URL}/issues/{issue.number}",
            "title": issue.title,
            "body": issue.body,
            "state": issue.state,
            "milestone": {"title": issue.milestone} if issue.milestone else None,
            "blockedBy": {"nodes": blockers, "totalCount": len(blockers)},
        }

    # The operations, by gh's names for them.

    def RepositoryInfo(self, _):
        owner, name = REPOSITORY.split("/")
        facts = {"id": "R_1", "name": name, "owner": {"login": owner}}
        facts["viewerPermission"] = "WRITE" if self.may_push else "READ"
        return {"repository": facts | {"defaultBranchRef": {"name": "main"}}}

    def PullRequestList(self, variables):
        wanted = [each for each in self.pulls if each.branch == variables["headBranch"]]
        return {"repository": {"pullRequests": {"nodes": list(map(self._fields, wanted[::-1]))}}}

    def PullRequestForBranch(self, variables):
        wanted = [each for each in self.pulls if each.branch == variables["headRefName"]]
        nodes = [self._fields(each) for each in wanted if each.state == "OPEN"]
        return {"repository": {"pullRequests": {"nodes": nodes}}}

    def PullRequestByNumber(self, variables):
        return {"repository": {"pullRequest": self._fields(self._pull(variables["pr_number"]))}}

    def PullRequestProjectItems(self, _):
        return {"repository": {"pullRequest": {"projectItems": {"nodes": []}}}}

    def PullRequestCreate(self, variables):
        given = variables["input"]
        facts = (given[key] for key in ("headRefName", "baseRefName", "title", "body"))
        self.pulls.append(Pull(101 + len(self.pulls), *facts))
        return {"createPullRequest": {"pullRequest": self._fields(self.pulls[-1])}}

    def PullRequestUpdate(self, variables):
        self._pull(variables["input"]["pullRequestId"]).body = variables["input"]["body"]
        return {"updatePullRequest": {"__typename": ""}}

    def PullRequestAutoMerge(self, variables):
        given = variables["input"]
        self._pull(given["pullRequestId"]).auto_merge = given["mergeMethod"]
        return {"enablePullRequestAutoMerge": {"clientMutationId": ""}}

    def PullRequestAutoMergeDisable(self, variables):
        self._pull(variables["prID"]).auto_merge = ""
        return {"disablePullRequestAutoMerge": {"clientMutationId": ""}}

    def CommentCreate(self, variables):
        self._pull(variables["input"]["subjectId"]).replies.append(variables["input"]["body"])
        return {"addComment": {"commentEdge": {"node": {"url": URL}}}}

    def IssueSearch(self, variables):
        label = re.search(r'label:("[^"]*"|[^\s)]+)', variables["query"])[1].strip('"')
        found = [i for i in self.issues.values() if i.label == label and i.state == "OPEN"]
        start = int(variables.get("after") or 0)
        end = start + _PAGE
        page = {"hasNextPage": end < len(found), "endCursor": str(end)}
        nodes = list(map(self._issue, found[start:end]))
        search = {"issueCount": len(found), "nodes": nodes, "pageInfo": page}
        return {"repository": {"hasIssuesEnabled": True}, "search": search}

    def IssueByNumber(self, variables):
        issue = self.issues.get(variables["number"])
        if not issue:
            message = "Could not resolve to an issue or pull request with that number."
            return {"errors": [{"type": "NOT_FOUND", "message": message}]}
        return {"repository": {"hasIssuesEnabled": True, "issue": self._issue(issue)}}


def _check_run(name, conclusion):
    return {
        "id": 1,
        "name": name,
        "status": "completed" if conclusion else "queued",
        "conclusion": conclusion,
        "app": {"slug": "github-actions"},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        length = int(self.headers.get("Content-Length") or 0)
        request = json.loads(self.rfile.read(length) or "{}")
        status, content = self.server.stand_in.answer(urlsplit(self.path).path, request)
        if not self.headers.get("Authorization"):
            status, content = 401, {"message": "Requires authentication"}
        is_text = isinstance(content, str)
        body = (content if is_text else json.dumps(content)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain" if is_text else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass
