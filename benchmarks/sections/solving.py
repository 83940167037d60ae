"""`solve` beside other solvers."""

from collections.abc import Iterable
from functools import cache, partial
from statistics import geometric_mean

import planners
from benchmarks.models import FAST_MIXING, GRIDS, MODELS, SIZES, TINY, UNDISCOUNTED
from benchmarks.peers import mdpsolver, quantecon, storm
from benchmarks.tables import Row, Table, compared, verdict
from benchmarks.timing import (
    EPSILON,
    Settings,
    Timed,
    require_agreement,
    timed_on_new_models,
    tolerance_around,
)
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats

_HUGE_STATES = 500_000
_GRACE_SECONDS = 0.2


def grids(settings: Settings) -> Table:
    """The headline: ten grids, each against the fastest peer on it."""
    rows = _rows(GRIDS, settings, target=5)
    mean = geometric_mean(float(row["ratio"]) for row in rows)
    return Table(
        "`solve` on grids", _left_out(settings), [*rows, {"model": "**geometric mean**"} | verdict(mean, 20)]
    )


def sizes(settings: Settings) -> Table:
    """One kind of grid at every size, for the plot."""
    return Table("`solve` against size", _left_out(settings), _rows(SIZES, settings, target=None))


def other_models(settings: Settings) -> Table:
    """Models on which sweeping in order gains nothing."""
    return Table(
        "`solve` on fast-mixing, dense and tiny models",
        "QuantEcon is given dense arrays for the dense and tiny models, and its PI is run only on those.",
        _rows(FAST_MIXING, settings, target=2) + _rows(TINY, settings, target=1),
    )


def undiscounted(settings: Settings) -> Table:
    """Gamma 1, which only Storm also solves."""
    return Table(
        "`solve` at gamma 1",
        "Storm's default method proves no bound. Its precision is tightened until its values are within"
        " epsilon, and only that last run counts.",
        _rows(UNDISCOUNTED, settings, target=2),
    )


def _left_out(settings: Settings) -> str:
    note = "QuantEcon's PI, which can cycle on ties, is blank where it outlasted the best other peer."
    if settings.all_peers:
        return note
    return f"{note} Above {_HUGE_STATES:,} states only its MPI is run; `--all-peers` adds the others."


def _rows(names: Iterable[str], settings: Settings, target: float | None) -> list[Row]:
    rows: list[Row] = []
    for name in names:
        n_states, ours, peers = _measured(name, settings)
        rows.append({"model": name, "states": n_states, **compared(ours, peers, target)})
    return rows


@cache  # some models are in two tables
def _measured(name: str, settings: Settings) -> tuple[int, float, dict[str, float]]:
    """The number of states, our time and each peer's."""
    build = partial(MODELS[name], settings.seed, settings.scale)
    ours = timed_on_new_models(partial(planners.solve, epsilon=EPSILON), build)
    mdp, tolerance = build(), tolerance_around(ours.answer)
    times: dict[str, float] = {}
    for peer, theirs in _peer_runs(name, mdp, ours.answer, settings):
        require_agreement(f"{peer} on {name}", ours.answer.values, theirs.answer, tolerance)
        times[peer] = theirs.seconds
    return mdp.n_states, ours.seconds, times


def _peer_runs(
    name: str, mdp: MDP, ours: planners.Solution, settings: Settings
) -> list[tuple[str, Timed[Floats]]]:
    """Run the peers that could be the fastest on this model."""
    accurate_storm = partial(storm.solve, mdp, ours.values, tolerance_around(ours))
    if mdp.gamma == 1:
        return [("Storm", accurate_storm())]
    runs = [("QuantEcon MPI", quantecon.modified_policy_iteration(mdp))]
    if mdp.n_states > _HUGE_STATES and not settings.all_peers:
        return runs
    runs.append(("QuantEcon VI", quantecon.value_iteration(mdp)))
    if name not in FAST_MIXING | TINY:  # their target names QuantEcon alone
        runs += [("Storm", accurate_storm()), ("mdpsolver", mdpsolver.modified_policy_iteration(mdp))]
    fills_in = name in FAST_MIXING and not quantecon.is_dense(mdp)  # one sparse factorisation is too slow
    time_to_beat = min(run.seconds for _, run in runs)
    if not fills_in and quantecon.policy_iteration_ends(mdp, time_to_beat + _GRACE_SECONDS):
        runs.append(("QuantEcon PI", quantecon.policy_iteration(mdp)))
    return runs
