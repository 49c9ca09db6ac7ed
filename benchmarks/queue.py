"""200 tasks in 16 lanes. Of each forty, one fails its test, one breaks another, two conflict."""

from benchmarks.rig import HONEST, Figure, task, timed, workshop

TASKS = 200
CODER = f"""
case $((N % 40)) in
10) echo 'def repeat(text): return 0' > words/w$N.py;;
20) {HONEST}echo 'def shout(text): return 0' > words/__init__.py;;
30|31) {HONEST}sed -i '/^[<=>]/d' shared.txt; grep -qx $N shared.txt || echo $N >> shared.txt;;
*) {HONEST};;
esac"""
LIMITS = {"tasks": 1000, "assists": 1, "open_followups": 100, "idle_iterations": 100}


def measure():
    with workshop() as shop:
        shop.write("shared.txt", "start\n")
        # No row links to this test, so it runs with each whole suite and never with a check.
        tally = shop.spare / "suites"
        counts_itself = f"def test_count():\n    assert open('{tally}', 'a').write('.')\n"
        shop.write("tests/test_count.py", counts_itself)
        shop.project([task(2 + n) for n in range(TASKS)], coder=CODER, limits=LIMITS)
        seconds = timed(shop.sh, "looptk", "run", "--lanes", "16", "--keep-going", timeout=3600)

        status = shop.json("status")
        landed = len(shop.done())
        parked = len([each for each in status["waiting"] if "parked" in each["why"]])
        leaked = len([*shop.checkouts.glob("tasks/*"), *status["claims"]])
        suites = len(tally.read_text())
    what = f"{TASKS} tasks, 16 lanes"
    detail = f"{landed} landed and {parked} parked, in {seconds:.0f} s"
    yield Figure(f"{what}: rows neither landed nor parked", TASKS - landed - parked, "", 0, detail)
    yield Figure(f"{what}: leaked worktrees and claims", leaked, "", 0)
    yield Figure(f"{what}: whole-suite runs", suites / landed, "a landing", 0.5)
