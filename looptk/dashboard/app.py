"""Draws the dashboard. Every text reaches Textual as a `Text`, so none is read as markup."""

import asyncio
import time
from collections.abc import Callable

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Footer, Static

from looptk.dashboard.view import Snapshot, View
from looptk.errors import LooptkError
from looptk.text import listed, one_line

_LANES = 5
_FOLLOWUPS = 3


def _elapsed(since: float) -> str:
    minutes, seconds = divmod(max(0, int(time.time() - since)), 60)
    return f"{minutes}:{seconds:02}"


class Dashboard(App[None]):
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [
        Binding("down,j", "move(1)", "next lane"),
        Binding("up,k", "move(-1)", "previous"),
        Binding("s", "stop", "stop"),
        Binding("r", "resume", "resume"),
        Binding("q,ctrl+c", "quit", "quit"),
    ]
    CSS = """
    Screen { overflow: hidden; }
    Static { padding: 0 1; }
    #head { background: $panel; }
    #head, #lanes, #followups { text-wrap: nowrap; text-overflow: ellipsis; }
    .box { border: round $primary; border-title-color: $text; border-title-style: bold; }
    #output { height: 1fr; }
    Horizontal { height: 5; }
    #ready { width: 2fr; height: 100%; }
    #followups { width: 3fr; height: 100%; }
    #needs { border: round $warning; max-height: 7; display: none; }
    #said { display: none; max-height: 2; text-style: bold; }
    """

    def __init__(self, view: View, interval: float = 1.0) -> None:
        super().__init__()
        self._view, self._interval = view, interval
        self._seen = Snapshot()
        self._selected: str | None = None

    def compose(self) -> ComposeResult:
        def box(name: str, title: str) -> Static:
            widget = Static(id=name, classes="box")
            widget.border_title = title
            return widget

        yield Static(id="head")
        yield box("lanes", "Lanes")
        yield box("output", "Output")
        yield Horizontal(box("ready", "Ready"), box("followups", "Followups"))
        yield box("needs", "Needs you")
        yield Static(id="said")
        yield Footer()

    def on_mount(self) -> None:
        self.run_worker(self._follow())

    async def _follow(self) -> None:
        while True:
            # Reading may wait for a landing's lock, and the keys must work meanwhile.
            self._seen = await asyncio.to_thread(self._view.snapshot)
            self._draw()
            await asyncio.sleep(self._interval)

    def _show(self, name: str, text: Text, title: str = "") -> None:
        # The widgets are gone while the app closes.
        for widget in self.query(f"#{name}").results(Static):
            widget.update(text)
            if title:
                widget.border_title = Text(one_line(title))
            if name in ("needs", "said"):
                widget.display = bool(text)

    def _draw(self) -> None:
        seen = self._seen
        names = [lane["id"] for lane in seen.lanes]
        if self._selected not in names:
            self._selected = next(filter(None, names), seen.last_task)
        cost = "absent" if seen.cost is None else f"${seen.cost:.2f}{'+' * seen.partial}"
        facts = ["running" if seen.running else "not running", f"cost {cost}"]
        facts += [f"{seen.complete} of {seen.total} complete"] * (seen.total is not None)
        facts += [one_line(seen.milestone)] if seen.milestone else []
        self._show("head", Text.assemble(("looptk  ", "bold"), " · ".join(facts)))
        self._show(
            "lanes", self._lanes(names), f"Lanes · merge queue: {listed(seen.queue, 3) or 'empty'}"
        )
        self._show(
            "ready",
            Text(
                one_line(listed(seen.ready, 6))
                or ("Unknown." if seen.total is None else "Nothing.")
            ),
        )
        items = [
            one_line(f"{each['id']} {each['severity']} {each['title']}")
            for each in seen.followups[:_FOLLOWUPS]
        ]
        self._show(
            "followups", Text("\n".join(items) or "None."), f"Followups: {len(seen.followups)} open"
        )
        stop = (
            [f"Stopped with {seen.stop['stop']}: {seen.stop['why']}", seen.stop["needs"]]
            if seen.stop
            else []
        )
        self._show(
            "needs", Text("\n".join(one_line(line) for line in [*stop, *seen.problems] if line))
        )
        # How much output fits is known only once the other boxes have taken their room.
        self.call_after_refresh(self._draw_output)

    def _lanes(self, names: list[str]) -> Text:
        if not names:
            return Text(
                "Between tasks."
                if self._seen.running
                else "Nothing is running. To start, run: looptk run"
            )
        first = max(0, names.index(self._selected) - _LANES + 1) if self._selected in names else 0
        width, lines = min(max(5, *map(len, names)), 24), []
        for lane in self._seen.lanes[first : first + _LANES]:
            chosen = lane["id"] == self._selected
            name = f"{'>' if chosen else ' '} {one_line(lane['id'] or 'trunk', width):<{width}}"
            rest = f"{one_line(lane['stage']):<8} {_elapsed(lane['since']):>5}  {one_line(lane['text'])}"
            lines.append(Text(f"{name}  {rest}", "bold" if chosen else ""))
        more = [Text(f"  and {len(names) - _LANES} more")] if len(names) > _LANES else []
        return Text("\n").join(lines + more)

    def _draw_output(self) -> None:
        for widget in self.query("#output"):
            width, height = (max(1, each) for each in widget.content_size)
            printed = self._view.output(self._selected) if self._selected else ""
            last = Text(
                "\n".join(printed.split("\n")[-height:]) or "No agent has printed anything."
            )
            lines = list(last.wrap(self.console, width))[-height:]
            self._show(
                "output",
                Text("\n").join(lines),
                f"Output of {self._selected}" if self._selected else "Output",
            )

    def action_move(self, step: int) -> None:
        if names := [lane["id"] for lane in self._seen.lanes]:
            place = names.index(self._selected) if self._selected in names else 0
            self._selected = names[(place + step) % len(names)]
            self._draw()

    def action_stop(self) -> None:
        self.run_worker(self._do(self._view.stop))

    def action_resume(self) -> None:
        self.run_worker(self._do(self._view.resume))

    async def _do(self, action: Callable[[], str]) -> None:
        try:
            said = await asyncio.to_thread(action)
        except (LooptkError, OSError) as error:
            said = str(error)
        self._show("said", Text(one_line(said)))
        self.workers.cancel_group(self, "said")
        self.run_worker(self._unsay(), group="said")

    async def _unsay(self) -> None:
        await asyncio.sleep(10)
        self._show("said", Text())
