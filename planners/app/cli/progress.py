"""Signs of life on stderr during long work."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event
from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from planners.app.cli.messages import one_line
from planners.solvers.results import Snapshot

_FIRST_LINE_SECONDS, _NEXT_LINE_SECONDS = 3.0, 15.0


class Activity(event.RecordingListener):  # type: ignore[misc]
    """What is being done, with a `detail` that changes. It hears from Numba when that is compiling."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title, self.detail, self._began = one_line(title), "", time.monotonic()

    def follow(self, snapshot: Snapshot) -> None:
        """A planner's `callback`."""
        self.detail = f"iteration {snapshot.iteration:,}, largest change {snapshot.change:.1e}"

    def __str__(self) -> str:
        compiling = sum(1 if heard.is_start else -1 for _, heard in self.buffer)
        detail = "compiling, on the first run only" if compiling else self.detail
        return f"{self._title}{': ' * bool(detail)}{detail} ({time.monotonic() - self._began:.0f} s)"

    def __rich__(self) -> Text:
        return Text(str(self))


@contextmanager
def working(title: str) -> Iterator[Activity]:
    """Show a spinner that leaves no trace; or, where stderr is a log, a line now and then."""
    activity, console = Activity(title), Console(stderr=True)
    shown = _spinner(activity, console) if console.is_interactive and sys.stderr.isatty() else _log(activity)
    with event.install_listener("numba:compile", activity), shown:
        yield activity


@contextmanager
def on_interrupt(response: signal.Handlers) -> Iterator[None]:
    """Leave Ctrl-C to the system for a while: `SIG_DFL` ends the process at once, `SIG_IGN` ignores it."""
    before = signal.signal(signal.SIGINT, response)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def _spinner(activity: Activity, console: Console) -> Iterator[None]:
    with Live(Spinner("dots", activity), console=console, transient=True, redirect_stdout=False):
        console.show_cursor()  # or a process that is killed would leave it hidden
        yield


@contextmanager
def _log(activity: Activity) -> Iterator[None]:
    done = threading.Event()

    def report() -> None:
        pause = _FIRST_LINE_SECONDS
        while not done.wait(pause):
            print(activity, file=sys.stderr)
            pause = _NEXT_LINE_SECONDS

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        done.set()
        reporter.join()
