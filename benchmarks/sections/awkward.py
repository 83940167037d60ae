"""`solve` beside our own textbook planners, on models unlike those of the headline."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import perf_counter

import planners
from benchmarks.models import AWKWARD, TINY
from benchmarks.tables import OURS, Ratio, Row, Seconds, Table
from benchmarks.timing import EPSILON, Settings, require_agreement, timed_on_new_models
from gridmdp_envs import MDP

# A callback slows a planner several times over, so the cap is far above the time to beat.
_PATIENCE, _LEAST_CAP = 10, 0.5

_TEXTBOOK: dict[str, Callable[..., planners.Solution]] = {
    "`modified_policy_iteration`": planners.modified_policy_iteration,
    "`gauss_seidel` by distance": partial(planners.gauss_seidel, order="distance"),
    "`policy_iteration`": planners.policy_iteration,
    "`gauss_seidel`": planners.gauss_seidel,
    "`value_iteration`": planners.value_iteration,
    "`prioritized_sweeping`": planners.prioritized_sweeping,
}


def awkward(settings: Settings) -> Table:
    """`solve` should never lose to a textbook planner by more than a little."""
    for planner in _TEXTBOOK.values():  # or compiling would use up its cap
        for build in TINY.values():
            planner(build(settings.seed), callback=lambda _: None)
    return Table(
        "`solve` on awkward models",
        "The peers here are our own textbook planners."
        f" A planner is dropped once it has taken {_PATIENCE} times the best time so far, and {_LEAST_CAP} s."
        " Those that finish are timed again, unwatched. `linear_program` cannot be stopped and is left out.",
        [_row(name, settings) for name in AWKWARD],
    )


def _row(name: str, settings: Settings) -> Row:
    build = partial(AWKWARD[name], settings.seed, settings.scale)
    ours = timed_on_new_models(partial(planners.solve, epsilon=EPSILON), build)
    times: dict[str, Seconds] = {}
    for label, planner in _TEXTBOOK.items():
        cap = max(_LEAST_CAP, _PATIENCE * min([ours.seconds, *times.values()]))
        if _finishes(planner, build(), cap):
            run = timed_on_new_models(partial(planner, epsilon=EPSILON), build)
            require_agreement(f"{label} on {name}", ours.answer.values, run.answer.values, EPSILON)
            times[label] = run.seconds
    row: Row = {"model": name, "states": len(ours.answer.values), OURS: ours.seconds}
    if not times:
        return row | {"best textbook planner": "all were dropped"}
    best = min(times, key=times.__getitem__)
    return row | {
        "best textbook planner": best,
        "its time": times[best],
        "ratio": Ratio(times[best] / ours.seconds),
    }


def _finishes(planner: Callable[..., planners.Solution], mdp: MDP, seconds: float) -> bool:
    deadline = perf_counter() + seconds

    def watch(_: planners.Snapshot) -> None:
        if perf_counter() > deadline:
            raise TimeoutError

    with suppress(TimeoutError):
        planner(mdp, EPSILON, callback=watch)
        return True
    return False
