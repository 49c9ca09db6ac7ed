import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from looptk.cli import graph
from looptk.state.backlog import Backlog

from workshop import CSV, table, task

HOSTILE = '"></title></svg><script>alert(1)</script><img src=x onerror=alert(1)>{{7*7}}'
CLOSED = {"status": "COMPLETE", "test_module": "", "test_function": ""}


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


class TestThePageOfFourRows:
    """They were closed by a test, with no record, by review and by import."""

    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        shop = class_shop
        hostile_text = task(1, requirement_text=HOSTILE, dependencies=HOSTILE)
        hostile_id = task(2, req_id=HOSTILE, **CLOSED)
        shop.project([hostile_text, hostile_id, task(3, **CLOSED), task(4, **CLOSED)])
        with_methods = shop.read(CSV).replace("notes\n", "validation_method\n")
        shop.write(CSV, with_methods.rstrip("\n") + "imported\n")
        shop.commit("Close\n\nRequirement: W-3\nClosed-by: review, with no test")
        shop.looptk("run")
        shop.git("commit", "--allow-empty", "-m", "Deploy\n\nRequirement: W-1\nDeployed: abc")
        return shop

    @pytest.fixture(scope="class")
    @classmethod
    def page(cls, shop):
        path = Path(shop.looptk("report", "--html").stdout.strip())
        assert path == shop.root / ".git/looptk/looptk-report.html"
        return Page(path.read_text())

    def test_it_runs_and_fetches_nothing(self, page):
        for tag, attributes in page.tags:
            assert tag not in ("script", "img", "link")
            assert attributes.get("href", "#").startswith("#")
            assert not {"src", "onerror"} & set(attributes)

    def test_a_row_is_traced_to_its_test_and_its_landing(self, shop, page):
        commit = shop.git("log", "-1", "--format=%H", "--", "words/w1.py")
        trace = f"{HOSTILE}tests/test_w1.py::test_repeat\n{commit[:8]}\nclosed by its test"
        assert trace in page.text

    def test_each_other_row_says_how_it_was_closed(self, page):
        in_order = r"(?s)no record of a test.*W-3.*closed by review.*W-4.*closed by import"
        assert re.search(in_order, page.text)

    def test_it_can_be_written_elsewhere(self, shop):
        assert shop.json("report", "--html", "out.html")["path"] == str(shop.root / "out.html")

    def test_a_folder_that_does_not_exist_is_an_error(self, shop):
        assert "No such file" in shop.json("report", "--html", "no/out.html", status=2)["error"]


def test_the_graph_bears_long_chains_and_cycles():
    rows = [task(n, dependencies=f"W-{(n + 1) % 500}|unknown") for n in range(500)]
    rows += [task(n, dependencies="W-7") for n in range(500, 700)]
    drawn = graph.layout(Backlog(table(rows).encode(), CSV))
    assert len(set(drawn.places.values())) == graph.MOST
    assert drawn.left_out == 100
    assert drawn.places["W-8"][0] < drawn.places["W-7"][0] < drawn.places["W-500"][0]
