import re
from html.parser import HTMLParser
from pathlib import Path

from looptk.cli import graph
from looptk.state.backlog import Backlog

from workshop import CSV, table, task

HOSTILE = '"></title></svg><script>alert(1)</script><img src=x onerror=alert(1)>{{7*7}}'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_page_traces_rows_and_hostile_text_stays_text(shop):
    closed = {"status": "COMPLETE", "test_module": "", "test_function": ""}
    rows = [
        task(1, requirement_text=HOSTILE, dependencies=HOSTILE),
        task(2, req_id=HOSTILE, **closed),
    ]
    shop.project([*rows, task(3, **closed), task(4, **closed)])
    shop.write(
        CSV, shop.read(CSV).replace("notes\n", "validation_method\n").rstrip("\n") + "imported\n"
    )
    shop.commit("Close\n\nRequirement: W-3\nClosed-by: review, with no test")
    commit = shop.json("run")["tasks"][0]["commit"]
    shop.git("commit", "--allow-empty", "--message", "Deploy\n\nRequirement: W-1\nDeployed: abc")
    path = Path(shop.looptk("report", "--html").stdout.strip())
    assert path == shop.root / ".git/looptk/looptk-report.html"
    page = Page(path.read_text())
    assert not {"script", "img", "link"} & {tag for tag, _ in page.tags}
    assert all(
        each.get("href", "#")[0] == "#" and not {"src", "onerror"} & set(each)
        for _, each in page.tags
    )
    assert f"{HOSTILE}tests/test_w1.py::test_repeat\n{commit[:8]}\nclosed by its test" in page.text
    assert re.search(
        r"(?s)no record of a test.*W-3.*closed by review.*W-4.*closed by import", page.text
    )
    assert shop.json("report", "--html", "out.html")["path"] == str(shop.root / "out.html")
    shop.looptk("report", "--html", "no/such/out.html", status=2)


def test_the_graph_bears_long_chains_and_cycles():
    rows = [task(n, dependencies=f"W-{(n + 1) % 500}|unknown") for n in range(500)]
    rows += [task(n, dependencies="W-7") for n in range(500, 700)]
    drawn = graph.layout(Backlog(table(rows).encode(), CSV))
    assert (len(set(drawn.places.values())), drawn.left_out) == (graph.MOST, 100)
    assert drawn.places["W-8"][0] < drawn.places["W-7"][0] < drawn.places["W-500"][0]
