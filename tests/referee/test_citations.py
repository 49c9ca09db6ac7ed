import pytest

from looptk.referee.citations import exists, missing

read = {"a.py": b"1\n2\n", "src/b.go": b"1\n2\n3", "Makefile": b"all:\n"}.get


@pytest.mark.parametrize(
    "text",
    [
        "See a.py:2, (./src/b.go:1-3) and `Makefile:1`.",
        "a.py:2:40: a column",
        "https://example.com/gone.py:9 and http://localhost:8080/x",
        "at 12:30, or 2024-01-02T10:20:30",
        "localhost:8080 example.com:443 127.0.0.1:80 db.internal:5432 python:3.11 library/redis:7",
        "/usr/lib/python3/os.py:12 is outside the repository",
    ],
)
def test_true_citations_and_lookalikes_pass(text):
    assert missing(text, read) == []


@pytest.mark.parametrize(
    "cited", ["a.py:3", "a.py:0", "gone.py:1", "src/gone.zig:1", "src/b.go:2-4", "Makefile:2"]
)
def test_a_false_citation_is_named_once(cited):
    assert missing(f"See {cited}. Again: ({cited})", read) == [cited]


def test_nothing_outside_the_repository_is_read():
    assert not exists("../a.py", 1, lambda _: b"1\n")
