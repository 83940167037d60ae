"""`gridmdp compare`. The planners run in a second process, since only that can be stopped at any moment."""

import multiprocessing
import signal
import time
from collections.abc import Generator
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

from numba.core import event

from gridmdp_envs import MDP
from planners.app.cli import output
from planners.app.cli.messages import describe
from planners.app.cli.options import Request
from planners.app.cli.problems import load
from planners.app.cli.progress import on_interrupt, working
from planners.solvers.catalogue import COMPARABLE, planner
from planners.solvers.problem import check_epsilon

_LONGEST_TIMEOUT = 1e6
_REPEATS, _QUICK_SECONDS = 5, 0.5
_PREPARING, _RUNNING = "compiling or loading", "running"


class Timing(NamedTuple):
    """One planner's figures, or else its `failure`."""

    method: str
    iterations: int | None = None
    backups: int | None = None
    seconds: float | None = None
    error_bound: float | None = None
    start_value: float | None = None
    failure: str | None = None


def run(request: Request, methods: list[str], epsilon: float | None, timeout: float, as_json: bool) -> None:
    """Give each of `methods` `timeout` seconds, and print a row for each."""
    names = list(dict.fromkeys(planner(method, COMPARABLE).__name__ for method in methods or COMPARABLE))
    check_epsilon(epsilon)
    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise ValueError(
            f"--timeout must be above 0 and at most {_LONGEST_TIMEOUT:,.0f} seconds, not {timeout}"
        )
    problem = load(request)
    timings: list[Timing] = []
    with working("Comparing") as activity:
        while remaining := names[len(timings) :]:
            with closing(_until_one_is_stopped(problem.mdp, remaining, epsilon, timeout)) as news:
                for item in news:
                    if isinstance(item, Timing):
                        timings.append(item)
                    else:
                        activity.detail = f"{item}, {len(timings) + 1} of {len(names)}"
    if as_json:
        print(output.as_json({"problem": problem.name, "planners": [timing._asdict() for timing in timings]}))
    else:
        output.print_heading(problem.heading)
        for note in problem.notes:
            print(note)
        _print(timings)
    if all(timing.failure for timing in timings):
        raise RuntimeError("no planner found a solution")


def _print(timings: list[Timing]) -> None:
    columns = {"iterations": ">,", "backups": ">,", "ms": ">,.2f", "bound": ">.1e", "start value": ">.7g"}
    rows = [
        (t.method, t.iterations, t.backups, t.seconds and 1000 * t.seconds, t.error_bound, t.start_value)
        for t in timings
    ]
    output.print_table({"planner": "<", **columns}, rows)
    print("\nTimes leave out compilation. A backup is one action value of one state.")
    for timing in timings:
        if timing.failure:
            print(f"{timing.method}: {timing.failure}")


def _until_one_is_stopped(
    mdp: MDP, names: list[str], epsilon: float | None, timeout: float
) -> Generator[Timing | str, None, None]:
    """What is being done, and each planner's timing, up to the first that runs out of time or crashes."""
    context = multiprocessing.get_context("spawn")
    connection, far_end = context.Pipe()
    worker = context.Process(target=_work, args=(far_end,), daemon=True)
    with on_interrupt(signal.SIG_IGN):  # the worker inherits this, so that Ctrl-C reaches us alone
        worker.start()
    far_end.close()
    name = names[0]
    try:
        connection.send((mdp, names, epsilon))
        for name in names:
            message = _PREPARING
            while not isinstance(message, Timing):
                yield f"{message} {name}"
                if message == _RUNNING and not connection.poll(timeout):
                    yield Timing(name, failure=f"stopped after {timeout:g} s; --timeout allows more")
                    return
                message = connection.recv()
            yield message
    except (EOFError, ConnectionError):
        yield Timing(name, failure="its process ended, perhaps for lack of memory")
    finally:
        worker.kill()
        worker.join()
        connection.close()


def _work(connection: Connection) -> None:
    with suppress(EOFError, ConnectionError):  # the command has gone
        mdp, names, epsilon = connection.recv()
        for name in names:
            connection.send(_timing(name, mdp, epsilon, _Stopwatch(connection)))


class _Stopwatch(event.Listener):  # type: ignore[misc]
    """Stands still while Numba compiles or loads a kernel, and says so, to hold off the timeout."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._depth = connection, 0
        self._counted = self._since = 0.0

    def restart(self) -> None:
        self._connection.send(_RUNNING)
        self._counted, self._since = 0.0, time.perf_counter()

    def read(self) -> float:
        return self._counted + time.perf_counter() - self._since

    def on_start(self, _: object) -> None:
        if not self._depth:
            self._counted = self.read()
            self._connection.send(_PREPARING)
        self._depth += 1

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._connection.send(_RUNNING)
            self._since = time.perf_counter()


def _timing(name: str, mdp: MDP, epsilon: float | None, stopwatch: _Stopwatch) -> Timing:
    """The best time of a few runs, if they are quick: a first run also pays for imports."""
    solver, times = planner(name, COMPARABLE), list[float]()
    try:
        with event.install_listener("numba:compiler_lock", stopwatch):
            while len(times) < _REPEATS and sum(times) < _QUICK_SECONDS:
                stopwatch.restart()
                solution = solver(mdp, epsilon)
                times.append(stopwatch.read())
    except Exception as error:
        return Timing(name, failure=describe(error))
    return Timing(
        name, solution.iterations, solution.backups, min(times), solution.error_bound, solution.start_value
    )
