import asyncio
import json
import sys

import pytest

from looptk.cli.main import main
from looptk.commands.opening import open_project
from looptk.dashboard.app import Dashboard
from looptk.dashboard.view import View
from looptk.loop import stop_note
from looptk.project.stops import Reason, Stop

from workshop import CSV, task

PRINTS_MARKUP_AND_HANGS = "seq 50; printf '[red]thinking[/nope]\\033[2J\\n'; tail -f /dev/null"


def screen(pilot):
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


async def until(pilot, text, shown=True):
    try:
        async with asyncio.timeout(60):
            while (text in screen(pilot)) != shown:
                await pilot.pause()
    except TimeoutError:
        raise AssertionError(f"{text}\n{screen(pilot)}") from None


@pytest.fixture
def watch(shop, monkeypatch):
    """Return a function that opens the dashboard and hands its pilot to a coroutine function."""
    shop.project([task(1), task(2)], coder=PRINTS_MARKUP_AND_HANGS)
    for name, value in {**shop.env, "NO_COLOR": "1"}.items():
        monkeypatch.setenv(name, value)

    async def open_and(script):
        app = Dashboard(View(open_project(shop.root, print)), 0.2)
        async with app.run_test(size=(80, 24)) as pilot:
            await script(pilot)
            await pilot.press("q")

    return lambda script: asyncio.run(open_and(script))


@pytest.fixture
def run(shop, watch):
    process = shop.spawn("run")
    yield process
    process.terminate()
    process.wait(60)


def test_it_shows_a_lane_its_output_and_what_is_ready(watch, run):
    async def script(pilot):
        for text in ("[red]thinking[/nope] ", "> W-1", "W-2", "cost absent"):
            await until(pilot, text)

    watch(script)


def test_a_followups_title_stays_text(shop, watch):
    shop.looptk("followup", "add", "[/b] is [@click=app.quit]odd")
    watch(lambda pilot: until(pilot, "[/b] is [@click=app.quit]odd"))


def test_no_color_is_honoured(watch):
    async def script(pilot):
        assert pilot.app.no_color

    watch(script)


def test_a_broken_file_is_named_and_hides_no_lane(shop, watch, run):
    async def script(pilot):
        await until(pilot, "thinking")
        good = shop.read(CSV)
        shop.write(CSV, "req_id\nW-1\n")
        await until(pilot, "database.csv:1:")
        assert "> W-1" in screen(pilot)
        shop.write(CSV, good)
        await until(pilot, "Needs you", shown=False)

    watch(script)


def test_s_stops_the_run(watch, run):
    async def script(pilot):
        await until(pilot, "> W-1")
        await pilot.press("s")
        assert await asyncio.to_thread(run.wait, 60) == 3
        await until(pilot, "not running")

    watch(script)


def test_r_clears_a_stop(shop, watch):
    stop_note.write(open_project(shop.root, print), Stop(Reason.BLOCKER, "a [choice]", "Choose."))

    async def script(pilot):
        await until(pilot, "Stopped with blocker: a [choice]")
        await pilot.press("r")
        await until(pilot, "Resumed.")
        await until(pilot, "Needs you", shown=False)

    watch(script)


def test_cost_counts_each_call_since_the_last_stop_once(shop):
    def call(cost):
        return {"kind": "attempt", "task": "W-1", "usage": {"cost": cost}}

    shop.project([task(1)])
    boundary = {"kind": "boundary", "task": None, "usage": {"cost": 0.75}}
    entries = [call(9), {"kind": "stop"}, call(0.25), call(0.5), call(None), [], boundary]
    shop.write(".git/looptk/journal.jsonl", "\n".join(map(json.dumps, entries)) + '\n{"torn')
    seen = shop.json("dashboard")
    assert seen["cost"] == 0.75
    assert seen["partial"]
    assert seen["ready"] == ["W-1"]


def test_it_says_that_it_needs_a_terminal(capsys):
    assert main(["dashboard"]) == 2
    assert "needs a terminal" in capsys.readouterr().err


def test_it_names_the_extra_that_it_needs(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "textual", None)
    assert main(["dashboard"]) == 2
    assert "looptk[dashboard]" in capsys.readouterr().err
