"""200 tasks in 16 lanes. Of each forty, one fails its own test, one breaks another, and two conflict."""

import time

from benchmarks.rig import HONEST, Figure, task, workshop

CODER = f"""
case $((N % 40)) in
10) echo 'def repeat(text): return 0' > words/w$N.py;;
20) {HONEST}echo 'def shout(text): return 0' > words/__init__.py;;
30|31) {HONEST}sed -i '/^[<=>]/d' shared.txt; grep -qx $N shared.txt || echo $N >> shared.txt;;
*) {HONEST};;
esac"""


def measure():
    with workshop() as shop:
        shop.write("shared.txt", "start\n")
        limits = {"tasks": 1000, "assists": 1, "open_followups": 100, "idle_iterations": 100}
        # No row links to this test, so it runs with each whole suite and never with a check.
        shop.write(
            "tests/test_count.py",
            f"def test_count():\n    assert open('{shop.spare}/suites', 'a').write('.')\n",
        )
        shop.project([task(n) for n in range(2, 202)], coder=CODER, limits=limits)
        start = time.perf_counter()
        shop.sh("looptk", "run", "--lanes", "16", "--keep-going", timeout=3600)
        seconds, landed, status = time.perf_counter() - start, len(shop.done()), shop.json("status")
        suites = len((shop.spare / "suites").read_text())
        leaked = len(list(shop.root.parent.glob("*.looptk/tasks/*"))) + len(status["claims"])
        parked = sum("parked" in each["why"] for each in status["waiting"])
        yield Figure(
            "200 tasks, 16 lanes: rows neither landed nor parked",
            200 - landed - parked,
            "",
            0,
            f"{landed} landed and {parked} parked, in {seconds:.0f} s",
        )
        yield Figure("200 tasks, 16 lanes: leaked worktrees and claims", leaked, "", 0)
        yield Figure("200 tasks, 16 lanes: whole-suite runs", suites / landed, "a landing", 0.5)
