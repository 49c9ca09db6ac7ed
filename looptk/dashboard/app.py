"""Lays the dashboard out, and handles its keys."""

import asyncio
from collections.abc import Callable

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Footer, Static

from looptk.dashboard import panels
from looptk.dashboard.view import Snapshot, View
from looptk.errors import LooptkError
from looptk.text import listed, one_line

_HIDDEN_WHEN_EMPTY = ("needs", "said")
_SECONDS_TO_READ = 10


def _box(name: str, title: str) -> Static:
    widget = Static(id=name, classes="box")
    widget.border_title = title
    return widget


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
        self._view = view
        self._interval = interval
        self._seen = Snapshot()
        self._selected: str | None = None

    def compose(self) -> ComposeResult:
        yield Static(id="head")
        yield _box("lanes", "Lanes")
        yield _box("output", "Output")
        yield Horizontal(_box("ready", "Ready"), _box("followups", "Followups"))
        yield _box("needs", "Needs you")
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
        """Fill a box. Both parts reach Textual as a `Text`, so neither is read as markup."""
        # The widgets are gone while the app closes.
        for widget in self.query(f"#{name}").results(Static):
            widget.update(text)
            if title:
                widget.border_title = Text(one_line(title))
            if name in _HIDDEN_WHEN_EMPTY:
                widget.display = bool(text)

    def _tasks_in_lanes(self) -> list[str]:
        """Return the id of each lane's task, which is empty for a lane that works on trunk."""
        return [lane["id"] for lane in self._seen.lanes]

    def _draw(self) -> None:
        seen = self._seen
        names = self._tasks_in_lanes()
        if self._selected not in names:
            self._selected = next((name for name in names if name), seen.last_task)
        queue = listed(seen.queue, 3) or "empty"
        self._show("head", panels.head(seen))
        self._show("lanes", panels.lanes(seen, self._selected), f"Lanes · merge queue: {queue}")
        self._show("ready", panels.ready(seen))
        self._show("followups", panels.followups(seen), f"Followups: {len(seen.followups)} open")
        self._show("needs", panels.needs(seen))
        # How much output fits is known only once the other boxes have taken their room.
        self.call_after_refresh(self._draw_output)

    def _draw_output(self) -> None:
        title = "Output"
        printed = ""
        if self._selected:
            title = f"Output of {self._selected}"
            printed = self._view.output(self._selected)
        for widget in self.query("#output"):
            width = max(1, widget.content_size.width)
            height = max(1, widget.content_size.height)
            last_lines = "\n".join(printed.split("\n")[-height:])
            text = Text(last_lines or "No agent has printed anything.")
            wrapped = list(text.wrap(self.console, width))
            self._show("output", Text("\n").join(wrapped[-height:]), title)

    def action_move(self, step: int) -> None:
        names = self._tasks_in_lanes()
        if not names:
            return
        position = 0
        if self._selected in names:
            position = names.index(self._selected)
        self._selected = names[(position + step) % len(names)]
        self._draw()

    def action_stop(self) -> None:
        self.run_worker(self._do(self._view.stop))

    def action_resume(self) -> None:
        self.run_worker(self._do(self._view.resume))

    async def _do(self, action: Callable[[], str]) -> None:
        """Do what a key asks for, and show for a while what came of it."""
        try:
            said = await asyncio.to_thread(action)
        except (LooptkError, OSError) as error:
            said = str(error)
        self._show("said", Text(one_line(said)))
        self.workers.cancel_group(self, "said")
        self.run_worker(self._clear_what_was_said(), group="said")

    async def _clear_what_was_said(self) -> None:
        await asyncio.sleep(_SECONDS_TO_READ)
        self._show("said", Text())
