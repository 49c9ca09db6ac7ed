import socket
import urllib.request

import psutil
import pytest

from workshop import CSV, HONEST, answer, eventually, task, writes

UNTESTED = {"test_module": "", "test_function": ""}
APPROVES = answer(findings=[])
SERVICE = """\
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote


class Greeter(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"Hello, {name}".encode())


def server(port):
    return HTTPServer(("127.0.0.1", port), Greeter)


if __name__ == "__main__":
    open(sys.argv[2], "w").write(str(os.getpid()))
    server(int(sys.argv[1])).serve_forever()
"""
TEST_OVER_HTTP = """\
import threading
from urllib.request import urlopen

import pytest

import service


@pytest.mark.xfail(strict=True)
def test_a_space_in_a_name():
    with service.server(0) as server:
        threading.Thread(target=server.handle_request).start()
        assert urlopen(f"http://127.0.0.1:{server.server_port}/Ada%20L").read() == b"Hello, Ada L"
"""
SMOKE_TEST = """\
from urllib.request import urlopen

seen = urlopen({url!r}).read()
print(seen)
assert b"Ada L" in seen
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch(url):
    without_a_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return without_a_proxy.open(url).read().decode()
    except OSError:
        return None


def service_project(shop, port, url):
    """Commit a service with a bug, and agents that take it through every stage."""
    pid = shop.spare / "pid"
    shop.env["DEPLOY_TOKEN"] = "hunter2-hunter2"
    shop.write("service.py", SERVICE)
    restart = f"kill $(cat {pid})\npython service.py {port} {pid} &\n"
    shop.write("deploy.sh", f"echo using $DEPLOY_TOKEN\n{restart}")
    shop.write("smoke.py", SMOKE_TEST.format(url=url))
    architect = (
        "case $LOOPTK_STAGE in\n"
        f"discover) {answer(done=False)};;\n"
        f"plan) {writes('notes/plan.md', 'Decode the path.')};;\n"
        f"spec) {writes('docs/specs/W-1.md', 'An escaped space is a space.')};;\n"
        "esac"
    )
    not_yet = {"severity": "HIGH", "kind": "missing-symbol", "path": "decode.py", "text": "absent"}
    bounces = answer(findings=[not_yet])
    agents = {
        "architect": architect,
        "tester": writes("tests/test_service.py", TEST_OVER_HTTP),
        "reviewer": f"if grep -q 'unquote(self' service.py; then\n{APPROVES}else\n{bounces}fi",
    }
    text = "Names with a space are greeted wrongly"
    shop.project(
        [task(1, requirement_text=text, requirement_file="notes/plan.md", **UNTESTED)],
        "sed -i 's/= self.path.1:./= unquote(self.path[1:])/' service.py",
        agents,
        stages=["discover", "plan", "spec", "tests", "code", "review", "deploy"],
        deploy={"command": "sh deploy.sh", "verify": "python smoke.py", "timeout": 60},
    )


@pytest.mark.slow
class TestFromOneSentenceToALiveFix:
    @pytest.fixture(scope="class")
    @classmethod
    def seen(cls, class_shop):
        """What was seen along the way."""
        shop = class_shop
        port = free_port()
        url = f"http://127.0.0.1:{port}/Ada%20L"
        service_project(shop, port, url)
        shop.sh("sh", "-c", "sh deploy.sh > /dev/null 2>&1")
        seen = {}
        try:
            seen["greeting before"] = eventually(lambda: fetch(url))
            seen["too early"] = shop.json("run", "--from", "code", status=3)
            seen["until tests"] = shop.json("run", "--until", "tests")
            seen["test on the branch"] = shop.git("show", "loop/W-1:tests/test_service.py")
            seen["coder's calls by then"] = shop.calls()
            shop.looptk("run", "--from", "code")
            seen["greeting after"] = fetch(url)
        finally:
            psutil.Process(int((shop.spare / "pid").read_text())).kill()
        return seen

    def test_the_bug_is_gone_from_the_live_service(self, class_shop, seen):
        assert seen["greeting before"] == "Hello, Ada%20L"
        assert seen["greeting after"] == "Hello, Ada L"
        assert class_shop.done() == ["W-1"]

    def test_from_cannot_skip_a_stage(self, seen):
        assert "--from plan" in seen["too early"]["needs"]

    def test_until_leaves_the_test_on_the_branch(self, seen):
        assert seen["until tests"]["tasks"][0]["outcome"] == "stopped"
        assert "xfail" in seen["test on the branch"]
        assert seen["coder's calls by then"] == []

    def test_no_stage_is_paid_for_twice(self, class_shop, seen):
        expected = {"architect": 3, "tester": 1, "coder": 1, "reviewer": 4}
        assert {role: len(class_shop.calls(role)) for role in expected} == expected

    def test_each_role_gets_what_came_before(self, class_shop, seen):
        assert "An escaped space" in class_shop.prompts("tester")[0]
        assert "--runxfail" in class_shop.prompts("coder")[0]

    def test_the_test_lands_linked_and_without_its_marker(self, class_shop, seen):
        assert "pytest" not in class_shop.on_trunk("tests/test_service.py")
        assert class_shop.rows()["W-1"]["test_function"] == "test_a_space_in_a_name"
        assert "Tests-written-by: a model" in class_shop.git("log", "-1", "main~")

    def test_the_row_is_partial_until_it_is_live(self, class_shop, seen):
        assert "PARTIAL" in class_shop.git("show", f"main~:{CSV}")

    def test_the_evidence_is_committed_with_secrets_masked(self, class_shop, seen):
        evidence = class_shop.git("log", "-1", "--format=%B")
        assert "b'Hello, Ada L'" in evidence
        assert "using [$DEPLOY_TOKEN]" in evidence
        assert "hunter2" not in evidence


IMPORTS = "import pytest\nfrom words.w2 import repeat\n\n\n"
MARKED = IMPORTS + "@pytest.mark.xfail(strict=True)\n"
WEAK_TESTS = {
    "passes already": MARKED + "def test_x():\n    assert repeat\n",
    "is constant": MARKED + "def test_x():\n    assert 1 == 2\n",
    "has no assertion": MARKED + "def test_x():\n    repeat('a')\n",
    "error in its set-up": MARKED + "def test_x(no_such_fixture):\n    assert repeat('a')\n",
    "could not be collected": "from words import later\n",
    "must be marked": IMPORTS + "def test_x():\n    assert repeat('a')\n",
}


@pytest.mark.slow
def test_weak_tests_never_reach_the_coder(shop):
    tries = [*(writes("tests/test_x.py", text) for text in WEAK_TESTS.values()), HONEST]
    cases = "".join(f"{number}) {script};;\n" for number, script in enumerate(tries, 1))
    shop.write("words/w2.py", "def repeat(text):\n    raise NotImplementedError\n")
    shop.project(
        [task(2, **UNTESTED)],
        agents={"tester": f"case $LOOPTK_ATTEMPT in\n{cases}esac"},
        stages=["tests", "code"],
        limits={"assists": len(WEAK_TESTS)},
    )
    assert shop.json("run", status=3)["stop"] == "budget"
    for words, next_prompt in zip(WEAK_TESTS, shop.prompts("tester")[1:], strict=True):
        assert words in next_prompt
    assert "you may only add tests" in shop.read("followups.md")
    assert shop.calls("coder") == []


def run_with_an_architect_who_cites(shop, citation):
    agents = {"architect": answer(done=True, citations=[citation]), "reviewer": APPROVES}
    shop.project([task(2, **UNTESTED)], agents=agents, stages=["discover", "code", "review"])
    return shop.json("run")["tasks"][0]


def test_a_row_that_is_found_done_closes_with_its_citations(shop):
    assert run_with_an_architect_who_cites(shop, "words/__init__.py:2")["outcome"] == "stale"
    assert "Cited: words/__init__.py:2" in shop.git("log", "-1")
    assert shop.calls("reviewer") == ["W-2"]
    assert shop.calls("coder") == []


def test_a_citation_that_does_not_exist_closes_nothing(shop):
    assert run_with_an_architect_who_cites(shop, "words/__init__.py:99")["outcome"] == "landed"
    assert shop.calls("coder") == ["W-2"]


@pytest.mark.slow
def test_the_tester_may_add_to_a_file_of_tests_whatever_its_name(shop):
    old = "import pytest\nfrom words import shout\ndef test_old():\n    assert shout('a')\n"
    new = "@pytest.mark.xfail(strict=True)\ndef test_new():\n    from words.w2 import repeat\n"
    shop.write("checks.py", old)
    shop.write("pytest.ini", "[pytest]\npython_files = checks.py\n")
    agents = {"tester": writes("checks.py", f"{old}{new}    assert repeat('a') == 'aa'\n")}
    shop.project([task(2, **UNTESTED)], agents=agents, stages=["tests", "code"])
    shop.looptk("run")
    assert shop.rows()["W-2"]["test_module"] == "checks.py"
