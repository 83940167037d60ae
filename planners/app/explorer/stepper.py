"""A real planner, watched one iteration at a time."""

from collections.abc import Callable
from contextlib import suppress
from queue import Empty, Queue
from threading import Event, Thread

from gridmdp_envs.model import MDP
from planners.solvers.results import ConvergenceError, Snapshot, Solution

_AHEAD = 64


class _Cancelled(Exception):
    """Raised in the planner's callback to end its thread."""


class Stepper:
    """Runs `planner` in a thread, a little ahead of what is shown, so that the window never waits.

    Attributes:
        snapshot: The iteration on show; `None` before the first.
        outcome: With the last iteration, the planner's result or the error that stopped it.
        owed: Iterations asked for and not yet shown.
    """

    def __init__(self, planner: Callable[..., Solution], mdp: MDP) -> None:
        self.snapshot: Snapshot | None = None
        self.outcome: Solution | Exception | None = None
        self.owed = 0
        self._ready: Queue[tuple[Snapshot | None, Solution | Exception | None]] = Queue(_AHEAD)
        self._cancelled = Event()
        self.thread = Thread(target=self._work, args=(planner, mdp), daemon=True)

    def catch_up(self) -> bool:
        """Take as many owed iterations as are ready, and tell whether there were any."""
        if self.owed and self.thread.ident is None:
            self.thread.start()
        owed = self.owed
        with suppress(Empty):
            while self.owed and self.outcome is None:
                self.snapshot, self.outcome = self._ready.get_nowait()
                self.owed -= 1
        advanced = self.owed < owed
        if self.outcome is not None:
            self.owed = 0
        return advanced

    def cancel(self) -> None:
        """Let the thread end at its next iteration."""
        self._cancelled.set()
        with suppress(Empty):
            while True:  # makes room for the one item that the thread may be waiting to add
                self._ready.get_nowait()

    def _work(self, planner: Callable[..., Solution], mdp: MDP) -> None:
        latest: Snapshot | None = None  # held back, so that the last one comes with the outcome

        def hand_over(snapshot: Snapshot) -> None:
            nonlocal latest
            if self._cancelled.is_set():
                raise _Cancelled
            if latest is not None:
                self._ready.put((latest, None))
            latest = snapshot

        outcome: Solution | Exception
        try:
            outcome = planner(mdp, callback=hand_over)
        except _Cancelled:
            return
        except (ConvergenceError, ValueError) as error:
            outcome = error
        self._ready.put((latest, outcome))
