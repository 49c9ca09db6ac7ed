"""Only the work lands: no litter, no `copy:` file, and no bulk that nobody asked for."""

import json

import pytest

from crashing import small_project
from workshop import HONEST

ONE_ATTEMPT = {"assists": 0}
LITTER = ["words/w2.py.bak", "words/w2.py.orig", "debug.log", "nohup.out", "words/.w2.py.swp"]


class TestAnUntidyCoder:
    @pytest.fixture(scope="class")
    @classmethod
    def report(cls, class_shop):
        shop = class_shop
        coder = f"""
            touch {" ".join(LITTER)}
            mkdir .mypy_cache; touch .mypy_cache/data
            ln -s "{shop.root}/packages" packages
            touch samples/second.log wanted.bak $'words/caf\\xe9.txt'
            {HONEST}
            echo > .gitignore; git add --all --force; git commit -qm Everything
        """
        shop.write("samples/first.log", "")
        small_project(shop, coder, copy=[".env"], protect=["!wanted.bak"], limits=ONE_ATTEMPT)
        shop.write(".env", "COLOUR=blue\n")
        shop.write("packages/left-pad.js", "")
        return shop.json("run")["tasks"][0]

    def test_it_costs_no_attempt(self, report):
        assert (report["outcome"], report["assists"]) == ("landed", 0)

    @pytest.mark.parametrize("path", [*LITTER, ".mypy_cache", "packages"])
    def test_litter_is_set_aside_and_listed(self, class_shop, report, path):
        assert not [each for each in class_shop.files_on_trunk() if each.startswith(path)]
        assert path in [each.rstrip("/") for each in report["set_aside"]]
        assert f"Set-aside: {path}" in class_shop.git("log", "-1")

    def test_litter_stays_in_the_snapshot(self, class_shop, report):
        class_shop.git("cat-file", "-e", "refs/looptk/snapshots/W-2:debug.log")

    def test_a_copied_file_is_in_no_commit(self, class_shop, report):
        assert class_shop.git("log", "--all", "--oneline", "--", ".env") == ""

    @pytest.mark.parametrize("path", ["samples/second.log", "wanted.bak", "words/caf\udce9.txt"])
    def test_what_only_looks_odd_lands(self, class_shop, report, path):
        assert path in class_shop.files_on_trunk()
        assert (class_shop.root / path).exists()


@pytest.mark.slow
def test_a_protected_name_that_is_not_utf8_is_refused(shop):
    shop.write("tests/caf\udce9.txt", "expected")
    small_project(shop, HONEST + "echo other > $'tests/caf\\xe9.txt'", limits=ONE_ATTEMPT)
    assert shop.json("run", status=3)["stop"] == "budget"
    assert "(rule: tests)" in shop.on_trunk("followups.md")


BULK = {
    "new_file_mb": ("truncate -s 6M words/model.dat", 7),
    "new_files": ("mkdir made; for n in $(seq 201); do echo $n > made/$n.txt; done", 201),
}


@pytest.mark.slow
@pytest.mark.parametrize("limit", BULK)
def test_bulk_waits_for_a_person(shop, limit):
    script, _ = BULK[limit]
    rule = {"new_file_mb": "large-file", "new_files": "new-files"}[limit]
    small_project(shop, HONEST + script)
    report = shop.json("run", status=3)
    assert report["stop"] == "blocker"
    assert f"(rule: {rule})" in report["why"]
    assert "looptk approve W-2" in report["needs"]
    assert shop.done() == []
    assert shop.calls() == ["W-2"]


@pytest.mark.slow
@pytest.mark.parametrize("limit", BULK)
def test_bulk_lands_once_the_person_raises_the_limit(shop, limit):
    script, enough = BULK[limit]
    small_project(shop, HONEST + script)
    shop.looptk("run", status=3)
    settings = json.loads(shop.read(".looptk.yaml"))
    shop.write(".looptk.yaml", json.dumps({**settings, "limits": {limit: enough}}))
    shop.commit()
    shop.looptk("resume")
    shop.looptk("run")
    assert {"words/model.dat", "made/201.txt"} & set(shop.files_on_trunk())
    assert shop.calls() == ["W-2"]


@pytest.mark.slow
def test_files_that_are_only_moved_are_no_bulk(shop):
    shop.write("old/large.dat", bytes(6 << 20))
    shop.write("old/small.txt", "small")
    small_project(shop, HONEST + "mv old new", limits={"new_files": 1})
    shop.looptk("run")
    assert "new/large.dat" in shop.files_on_trunk()
