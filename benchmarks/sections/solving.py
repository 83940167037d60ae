"""`solve` beside other solvers."""

from collections.abc import Callable, Iterable
from functools import cache

from benchmarks import models
from benchmarks.peers import dijkstra, mdpsolver, quantecon, storm
from benchmarks.tables import Row, Table, compared, with_mean
from benchmarks.timing import Settings, Timed, require_agreement, timed_solve, tolerance_around
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats
from planners import Solution

_LARGE_STATES, _HUGE_STATES = 50_000, 500_000
_GRACE_SECONDS = 0.2

_Runs = dict[str, Timed[Floats]]
_Peers = Callable[[MDP, Solution, Settings], _Runs]


def grids(settings: Settings) -> Table:
    """Ten grids, each against the fastest peer on it."""
    note = (
        "MPI, VI and PI are modified policy, value and policy iteration. QuantEcon's PI, which can cycle on"
        " ties, is blank where it outlasted the best other peer."
    )
    if not settings.all_peers:
        note += (
            f" To save time, VI and mdpsolver are left out above {_LARGE_STATES:,} states, and Storm above"
            f" {_HUGE_STATES:,}; `--all-peers` adds them."
        )
    return Table("`solve` on grids", note, with_mean(_rows(models.GRIDS, _grid_peers, settings)))


def sizes(settings: Settings) -> Table:
    """One kind of grid at every size, for the plot."""
    note = "The peers are chosen as on the ten grids. This section draws the plot, and `--plot` says where."
    return Table("`solve` against size", note, _rows(models.SIZES, _grid_peers, settings))


def operations(settings: Settings) -> Table:
    """Discounted models that are not maps."""
    return Table(
        "`solve` on queues, inventory and other endless tasks",
        "Gamma is 0.99. The 3-D grid slips, and each of its cells pays a random reward. Demand on the"
        " inventory is Poisson. QuantEcon is given a sparse matrix of the available state-action pairs only.",
        with_mean(_rows(models.OPERATIONS, _modified_policy_iteration, settings)),
    )


def nearly_acyclic(settings: Settings) -> Table:
    """The kind of model that Storm is made for."""
    return Table(
        "`solve` on nearly acyclic models",
        "Gamma is 1, and states differ in their number of actions. Only the protocol has cycles. Storm is"
        " given only the available actions. It runs topological, optimistic and plain value iteration, each"
        " with its precision tightened until every value is within epsilon. The fastest such run counts,"
        " whether or not it proves a bound.",
        with_mean(_rows(models.NEARLY_ACYCLIC, _storm, settings)),
    )


def undiscounted(settings: Settings) -> Table:
    """Grids at gamma 1, which only Storm also solves."""
    return Table(
        "`solve` on grids at gamma 1",
        "Storm's fastest accurate method counts, as on the nearly acyclic models.",
        _rows(models.UNDISCOUNTED, _storm, settings),
    )


def shortest_paths(settings: Settings) -> Table:
    """Models in which nothing slips."""
    return Table(
        "`solve` on shortest paths",
        "Nothing slips, and gamma is 1 except where it is given. SciPy searches back from the goal, and only"
        " that search is timed: its graph is built beforehand, without loops or repeated edges. It returns"
        " distances, where `solve` also returns a policy and a bound. On the discounted map it counts steps,"
        " from which the values follow.",
        with_mean(_rows(models.SHORTEST_PATHS, _dijkstra, settings)),
    )


def other_models(settings: Settings) -> Table:
    """Models on which sweeping in order gains nothing."""
    return Table(
        "`solve` on fast-mixing, dense and tiny models",
        "QuantEcon is given dense arrays for the dense and tiny models, and its PI is run only on those.",
        _rows(models.FAST_MIXING | models.TINY, _quantecon, settings),
    )


def _rows(names: Iterable[str], peers: _Peers, settings: Settings) -> list[Row]:
    return [_row(name, peers, settings) for name in names]


@cache  # some models are in two tables
def _row(name: str, peers: _Peers, settings: Settings) -> Row:
    mdp = models.MODELS[name](settings.seed, settings.scale)
    ours = timed_solve(mdp)
    runs, tolerance = peers(mdp, ours.answer, settings), tolerance_around(ours.answer)
    for peer, theirs in runs.items():
        require_agreement(f"{peer} on {name}", ours.answer.values, theirs.answer, tolerance)
    times = {peer: run.seconds for peer, run in runs.items()}
    return {"model": name, "states": mdp.n_states, **compared(ours.seconds, times)}


def _modified_policy_iteration(mdp: MDP, ours: Solution, settings: Settings) -> _Runs:
    return {"QuantEcon MPI": quantecon.modified_policy_iteration(mdp)}


def _storm(mdp: MDP, ours: Solution, settings: Settings) -> _Runs:
    return {"Storm": storm.solve(mdp, ours.values, tolerance_around(ours))}


def _dijkstra(mdp: MDP, ours: Solution, settings: Settings) -> _Runs:
    return {"SciPy `dijkstra`": dijkstra.shortest_paths(mdp)}


def _quantecon(mdp: MDP, ours: Solution, settings: Settings) -> _Runs:
    runs = _modified_policy_iteration(mdp, ours, settings) | {"QuantEcon VI": quantecon.value_iteration(mdp)}
    # On random sparse rows, a single factorisation of its PI fills in and takes too long.
    return _with_policy_iteration(mdp, runs) if quantecon.is_dense(mdp) else runs


def _grid_peers(mdp: MDP, ours: Solution, settings: Settings) -> _Runs:
    runs = _modified_policy_iteration(mdp, ours, settings)
    if settings.all_peers or mdp.n_states <= _HUGE_STATES:
        runs |= _storm(mdp, ours, settings)
    if settings.all_peers or mdp.n_states <= _LARGE_STATES:
        runs["QuantEcon VI"] = quantecon.value_iteration(mdp)
        runs["mdpsolver"] = mdpsolver.modified_policy_iteration(mdp)
    return _with_policy_iteration(mdp, runs)


def _with_policy_iteration(mdp: MDP, runs: _Runs) -> _Runs:
    time_to_beat = min(run.seconds for run in runs.values())
    if quantecon.policy_iteration_ends(mdp, time_to_beat + _GRACE_SECONDS):
        return runs | {"QuantEcon PI": quantecon.policy_iteration(mdp)}
    return runs
