import asyncio
import json
import sys

from looptk.cli.main import main
from looptk.commands.opening import open_project
from looptk.dashboard.app import Dashboard
from looptk.dashboard.view import View
from looptk.loop import stop_note as notes
from looptk.project.stops import Reason, Stop

from workshop import CSV, task


def screen(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def until(pilot, text, shown=True):
    try:
        async with asyncio.timeout(60):
            while (text in screen(pilot.app)) != shown:
                await pilot.pause()
    except TimeoutError:
        raise AssertionError(f"{text}\n{screen(pilot.app)}") from None


def test_it_follows_stops_and_resumes_a_run_and_outlives_a_broken_file(shop, monkeypatch):
    shop.project(
        [task(1), task(2)],
        coder="seq 50; printf '[red]thinking[/nope]\\033[2J\\n'; tail -f /dev/null",
    )
    shop.looptk("followup", "add", "[/b] is [@click=app.quit]odd")
    for name, value in {**shop.env, "NO_COLOR": "1"}.items():
        monkeypatch.setenv(name, value)
    run = shop.spawn("run")

    async def watch():
        async with Dashboard(View(open_project(shop.root, print)), 0.2).run_test(
            size=(80, 24)
        ) as pilot:
            for text in (
                "[red]thinking[/nope] ",
                "> W-1",
                "W-2",
                "cost absent",
                "[/b] is [@click=app.quit]odd",
            ):
                await until(pilot, text)
            assert pilot.app.no_color
            good = shop.read(CSV)
            shop.write(CSV, "req_id\nW-1\n")
            await until(pilot, "database.csv:1:")
            assert "> W-1" in screen(pilot.app)
            shop.write(CSV, good)
            await until(pilot, "Needs you", shown=False)
            await pilot.press("s")
            assert await asyncio.to_thread(run.wait, 60) == 3
            await until(pilot, "not running")
            notes.write(
                open_project(shop.root, print), Stop(Reason.BLOCKER, "a [choice]", "Choose.")
            )
            await until(pilot, "Stopped with blocker: a [choice]")
            await pilot.press("r")
            await until(pilot, "Resumed.")
            await until(pilot, "Needs you", shown=False)
            await pilot.press("q")

    try:
        asyncio.run(watch())
    finally:
        run.terminate()
        run.wait(60)


def test_cost_counts_each_call_since_the_last_stop_once(shop):
    shop.project([task(1)])
    calls = [
        {"kind": "attempt", "task": "W-1", "usage": {"cost": cost}} for cost in (9, 0.25, 0.5, None)
    ]
    entries = [
        calls[0],
        {"kind": "stop"},
        *calls[1:],
        [],
        {"kind": "boundary", "task": None, "usage": {"cost": 0.75}},
    ]
    shop.write(".git/looptk/journal.jsonl", "\n".join(map(json.dumps, entries)) + '\n{"torn')
    seen = shop.json("dashboard")
    assert (seen["cost"], seen["partial"], seen["ready"]) == (0.75, True, ["W-1"])


def test_it_says_what_it_lacks(monkeypatch, capsys):
    assert main(["dashboard"]) == 2
    assert "needs a terminal" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "textual", None)
    assert main(["dashboard"]) == 2
    assert "looptk[dashboard]" in capsys.readouterr().err
