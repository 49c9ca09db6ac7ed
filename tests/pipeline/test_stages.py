import json
import shlex
import socket
import urllib.request

import psutil
import pytest

from workshop import HONEST, answer, eventually, task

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
THROUGH_THE_DOOR = """\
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


def writes(path, text):
    return f"mkdir -p $(dirname {path}); printf %s {shlex.quote(text)} > {path}\n"


def test_a_bug_in_a_live_service_is_reproduced_specified_fixed_deployed_and_seen_gone(shop):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url, pid = f"http://127.0.0.1:{port}/Ada%20L", shop.spare / "pid"

    def live():
        try:
            return (
                urllib.request.build_opener(urllib.request.ProxyHandler({}))
                .open(url)
                .read()
                .decode()
            )
        except OSError:
            return None

    shop.env["DEPLOY_TOKEN"] = "hunter2-hunter2"
    shop.write("service.py", SERVICE)
    shop.write(
        "deploy.sh",
        f"echo using $DEPLOY_TOKEN\nkill $(cat {pid})\npython service.py {port} {pid} &\n",
    )
    shop.write(
        "smoke.py",
        f"from urllib.request import urlopen\nprint(seen := urlopen({url!r}).read())\nassert b'Ada L' in seen\n",
    )
    architect = f"""case $LOOPTK_STAGE in
discover) {answer(done=False)};;
plan) {writes("notes/plan.md", "Decode the path.")};;
spec) {writes("docs/specs/W-1.md", "An escaped space is a space.")};;
esac"""
    not_yet = {
        "severity": "HIGH",
        "kind": "missing-symbol",
        "path": "decode.py",
        "text": "decode does not exist",
    }
    reviewer = f"if grep -q 'unquote(self' service.py; then\n{APPROVES}else\n{answer(findings=[not_yet])}fi"
    shop.project(
        [
            task(
                1,
                requirement_text="Names with a space are greeted wrongly",
                requirement_file="notes/plan.md",
                **UNTESTED,
            )
        ],
        "sed -i 's/= self.path.1:./= unquote(self.path[1:])/' service.py",
        {
            "architect": architect,
            "tester": writes("tests/test_service.py", THROUGH_THE_DOOR),
            "reviewer": reviewer,
        },
        stages=["discover", "plan", "spec", "tests", "code", "review", "deploy"],
        deploy={"command": "sh deploy.sh", "verify": "python smoke.py", "timeout": 60},
    )
    shop.sh("sh", "-c", "sh deploy.sh > /dev/null 2>&1")
    try:
        assert eventually(live) == "Hello, Ada%20L"
        assert "--from plan" in shop.json("run", "--from", "code", status=3)["needs"]
        assert shop.json("run", "--until", "tests")["tasks"][0]["outcome"] == "stopped"
        assert "xfail" in shop.git("show", "loop/W-1:tests/test_service.py") and shop.calls() == []
        assert shop.json("run", "--from", "code")["stop"] == "done"
        assert live() == "Hello, Ada L"
    finally:
        psutil.Process(int(pid.read_text())).kill()
    assert [len(shop.calls(role)) for role in ("architect", "tester", "coder", "reviewer")] == [
        3,
        1,
        1,
        4,
    ]
    assert "An escaped space" in shop.prompts("tester")[0] and "--runxfail" in shop.prompts()[0]
    assert "pytest" not in shop.on_trunk("tests/test_service.py")
    assert (shop.rows()["W-1"]["test_function"], shop.done()) == ("test_a_space_in_a_name", ["W-1"])
    evidence, landing = shop.git("log", "-2", "--format=%B%x00").split("\0")[:2]
    assert (
        "using [$DEPLOY_TOKEN]" in evidence
        and "b'Hello, Ada L'" in evidence
        and "hunter2" not in evidence
    )
    assert "Tests-written-by: a model" in landing and "PARTIAL" in shop.git(
        "show", "main~:.rtmx/database.csv"
    )


def test_weak_tests_never_reach_the_coder(shop):
    head = "import pytest\nfrom words.w2 import repeat\n\n\n"
    marked = head + "@pytest.mark.xfail(strict=True)\n"
    tries = {
        "passes already": marked + "def test_x():\n    assert repeat\n",
        "is constant": marked + "def test_x():\n    assert 1 == 2\n",
        "has no assertion": marked + "def test_x():\n    repeat('a')\n",
        "error in its set-up": marked + "def test_x(no_such_fixture):\n    assert repeat('a')\n",
        "could not be collected": "from words import later\n",
        "must be marked": head + "def test_x():\n    assert repeat('a')\n",
    }
    cases = "".join(
        f"{n}) {writes('tests/test_x.py', text)};;\n" for n, text in enumerate(tries.values(), 1)
    )
    shop.write("words/w2.py", "def repeat(text):\n    raise NotImplementedError\n")
    tester = f"case $LOOPTK_ATTEMPT in\n{cases}7) {HONEST};;\nesac"
    shop.project(
        [task(2, **UNTESTED)],
        agents={"tester": tester},
        stages=["tests", "code"],
        limits={"assists": 6},
    )
    assert shop.json("run", status=3)["stop"] == "budget"
    assert all(
        words in prompt for words, prompt in zip(tries, shop.prompts("tester")[1:], strict=True)
    )
    assert "you may only add tests" in shop.read("followups.md") and shop.calls() == []


def test_already_done_needs_citations_that_exist_and_a_reviewer(shop):
    found = "\n".join(
        f"{n}) {answer(done=True, citations=[f'words/__init__.py:{n}'])};;" for n in (2, 99)
    )
    agents = {"architect": f"case $N in\n{found}\nesac", "reviewer": APPROVES}
    shop.project(
        [task(2, **UNTESTED), task(99, **UNTESTED)],
        agents=agents,
        stages=["discover", "code", "review"],
    )
    assert [each["outcome"] for each in shop.json("run")["tasks"]] == ["stale", "landed"]
    assert "Cited: words/__init__.py:2" in shop.git("log", "-1", "main~") and shop.calls() == [
        "W-99"
    ]


@pytest.mark.slow
def test_only_a_live_check_closes_a_landed_row_and_a_crash_does_not_deploy_twice(shop):
    command = f"echo x >> {shop.spare}/deployed; if [ -e {shop.spare}/hang ]; then touch {shop.spare}/live; sleep 100; fi"
    shop.project(
        [task(2)],
        stages=["code", "deploy"],
        deploy={"command": command, "verify": f"test -e {shop.spare}/live", "timeout": 1},
    )
    assert shop.json("run", status=3)["stop"] == "blocker"
    shop.looptk("verify", "--all", status=1)
    assert shop.rows()["W-2"]["status"] == "PARTIAL"
    settings = json.loads(shop.read(".looptk.yaml"))
    shop.write(
        ".looptk.yaml", json.dumps({**settings, "deploy": {**settings["deploy"], "timeout": 100}})
    )
    shop.commit()
    shop.looptk("resume")
    (shop.spare / "hang").touch()
    run = shop.spawn("run")
    eventually((shop.spare / "live").exists)
    run.kill()
    run.wait()
    assert shop.json("run")["stop"] == "done"
    assert ((shop.spare / "deployed").read_text(), shop.calls()) == ("x\nx\n", ["W-2"])
