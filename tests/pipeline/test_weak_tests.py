"""A linked test must be able to fail."""

import textwrap
from pathlib import Path

import pytest

from inspecting import GO, JAVASCRIPT, PYTHON, RUST, in_go, in_javascript, in_python, in_rust
from toolchains import needs, write_all
from workshop import answer, task, writes

IMPORTS = "from words.w2 import repeat\n"
MARKED = f"import pytest\n{IMPORTS}@pytest.mark.xfail(strict=True)\n"
UNTESTED = {"test_module": "", "test_function": ""}


def doubts_of(report):
    return [(each["kind"], each["path"]) for each in report["tasks"][0]["doubts"]]


LANGUAGES = [
    pytest.param(
        PYTHON,
        "pytest",
        in_python("return weight * (35 if zone < 's' else 37)"),
        "==",
        "!= -",
        id="pytest",
    ),
    pytest.param(
        JAVASCRIPT,
        "node",
        in_javascript('return weight * (zone < "s" ? 35 : 37);'),
        ".equal(fee(",
        ".notEqual(-fee(",
        id="node",
        marks=[needs("node"), pytest.mark.slow],
    ),
    pytest.param(
        GO,
        "go",
        in_go("return weight * (35 + int(zone[0]-'n')*2/5)"),
        "!=",
        "== -",
        id="go",
        marks=[needs("go"), pytest.mark.slow],
    ),
    pytest.param(
        RUST,
        "cargo",
        in_rust('weight * if zone < "s" { 35 } else { 37 }'),
        "assert_eq!(",
        "assert_ne!(1 + ",
        id="cargo",
        marks=[needs("cargo"), pytest.mark.slow],
    ),
]


@pytest.mark.parametrize("is_weak", [False, True], ids=["sound", "weak"])
@pytest.mark.parametrize(("language", "runner", "change", "strict", "lax"), LANGUAGES)
def test_a_persons_test_is_doubted_if_a_constant_passes_it(
    shop, language, runner, change, strict, lax, is_weak
):
    trunk, work, link = change
    path = link.partition("::")[0]
    write_all(shop, trunk)
    if is_weak:
        shop.write(path, textwrap.dedent(trunk[path]).replace(strict, lax))
    shop.write(".git/info/exclude", "target/\nCargo.lock\n")
    coder = writes(language.path, work[language.path])
    row = task(1, test_module=link, test_function="", requirement_text="Fees go by weight.")
    shop.project([row], coder, tests={"runner": runner})
    report = shop.json("run")
    assert shop.done() == ["W-1"]
    assert [path for kind, path in doubts_of(report) if kind == "weak-test"] == [path] * is_weak


@pytest.mark.slow
def test_a_test_of_the_type_alone_is_doubted(shop):
    shop.project([task(2)])
    shop.write(
        "tests/test_w2.py", f"{IMPORTS}def test_repeat():\n    assert type(repeat('')) is str"
    )
    shop.commit()
    assert doubts_of(shop.json("run")) == [("weak-test", "tests/test_w2.py")]


@pytest.mark.slow
def test_a_models_weak_test_goes_back_to_the_tester_and_costs_the_coder_nothing(shop):
    link = answer(test_module="tests/test_x.py", test_function="test_x")
    weak = writes("tests/test_x.py", f"{MARKED}def test_x():\n    assert repeat('a') is not None\n")
    sound = writes("tests/test_x.py", f"{MARKED}def test_x():\n    assert repeat('a') == 'aa'\n")
    tester = f'if [ -e "$SPARE/coder.calls" ]; then\n{sound}else\n{weak}fi\n{link}'
    shop.write("words/w2.py", "def repeat(text):\n    return None\n")
    shop.project([task(2, **UNTESTED)], agents={"tester": tester}, stages=["tests", "code"])
    (landed,) = shop.json("run")["tasks"]
    assert "proves nothing" in shop.prompts("tester")[-1]
    assert "== 'aa'" in shop.on_trunk("tests/test_x.py")
    assert (landed["proof"], landed["doubts"]) == ("model-test", [])
    assert shop.calls("coder") == ["W-2"]


class TestAPlaceholder:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        class_shop.project([task(2)])
        class_shop.write("tests/test_w2.py", "def test_repeat():\n    assert True  # later\n")
        class_shop.commit()
        return class_shop

    @pytest.mark.parametrize("arguments", [("verify", "W-2"), ("verify", "--all"), ("run",)])
    def test_it_closes_nothing(self, shop, arguments):
        done = shop.looptk(*arguments, status=None)
        assert done.returncode != 0
        assert "placeholder" in done.stdout
        assert shop.done() == []

    def test_nor_does_it_prove_new_work(self, shop):
        worktree = Path(shop.json("claim", "W-2")["worktree"])
        (worktree / "host.py").write_text("HOST = 'localhost'\n")
        assert "placeholder" in shop.looptk("check", status=1).stdout
        (worktree / "host.py").unlink()
        shop.looptk("release")
