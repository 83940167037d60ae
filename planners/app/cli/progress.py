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


class Activity(event.Listener):  # type: ignore[misc]
    """What is being done, with a `detail` that changes. It hears from Numba when that is compiling."""

    def __init__(self, title: str) -> None:
        self._title, self.detail = one_line(title), ""
        self._began, self._compiling = time.monotonic(), 0

    def follow(self, snapshot: Snapshot) -> None:
        """A planner's `callback`."""
        self.detail = f"iteration {snapshot.iteration:,}, largest change {snapshot.change:.1e}"

    def on_start(self, _: object) -> None:
        """Numba begins a function."""
        self._compiling += 1

    def on_end(self, _: object) -> None:
        """Numba has finished it."""
        self._compiling -= 1

    def __str__(self) -> str:
        detail = "compiling, on the first run only" if self._compiling else self.detail
        return f"{self._title}{': ' * bool(detail)}{detail} ({time.monotonic() - self._began:.0f} s)"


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
    spinner = Spinner("dots")

    def current() -> Spinner:
        spinner.update(text=Text(str(activity)))
        return spinner

    with Live(console=console, get_renderable=current, transient=True, redirect_stdout=False):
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
