"""The textbook planners and exact evaluation, beside the same algorithm elsewhere."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import planners
from benchmarks.models import MODELS
from benchmarks.peers import quantecon
from benchmarks.peers.spsolve import LAST_CHANGE, Policy, SparseModel
from benchmarks.tables import Row, Table, compared
from benchmarks.timing import EPSILON, Settings, Timed, require_agreement, timed, timed_on_new_models
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats

_SMALL, _LARGE = "random 80x80, gamma 0.99", "random 300x300, gamma 0.99"
_CUBE = "grid 40x40x40, gamma 0.99"
_HORIZON = 500


def sweeps(settings: Settings) -> Table:
    """The planners that QuantEcon has too."""
    pairs: dict[str, tuple[Callable[[MDP], Floats], Callable[[MDP], Timed[Floats]]]] = {
        "`value_iteration`": (
            lambda mdp: planners.value_iteration(mdp, EPSILON).values,
            quantecon.value_iteration,
        ),
        "`modified_policy_iteration`, k = 20": (
            lambda mdp: planners.modified_policy_iteration(mdp, EPSILON, k=20).values,
            quantecon.modified_policy_iteration,
        ),
        f"`backward_induction`, {_HORIZON} steps": (
            lambda mdp: planners.backward_induction(mdp, _HORIZON).values,
            partial(quantecon.backward_induction, horizon=_HORIZON),
        ),
    }
    rows = []
    for call, (ours, theirs) in pairs.items():
        for model in (_SMALL, _LARGE):
            peer = theirs(MODELS[model](settings.seed, settings.scale))
            rows.append(_row(call, model, settings, ours, "QuantEcon", peer))
    return Table("Textbook planners", "Each side starts from its own default values.", rows)


def linear_systems(settings: Settings) -> Table:
    """The calls that solve linear systems."""
    mdp = MODELS[_LARGE](settings.seed, settings.scale)
    scipy = SparseModel(mdp)
    pairs: dict[str, tuple[Callable[[MDP], Floats], Callable[[], Floats]]] = {}
    for name, policy in _policies(mdp).items():
        pairs[f"`evaluate`, {name} policy"] = (
            partial(planners.evaluate, policy=policy),
            partial(scipy.evaluate, policy),
        )
        pairs[f"`occupancy`, {name} policy"] = (
            partial(planners.occupancy, policy=policy),
            partial(scipy.occupancy, policy),
        )
    pairs["`policy_iteration`"] = (
        lambda mdp: planners.policy_iteration(mdp, EPSILON).values,
        scipy.policy_iteration,
    )

    def row(call: str) -> Row:
        ours, theirs = pairs[call]
        return _row(call, _LARGE, settings, ours, "SciPy `spsolve`", timed(lambda: theirs))

    return Table(
        "Exact evaluation",
        "SciPy starts from the sparse `(S*A, S)` matrix, and so forms the policy's matrix within its time. A"
        " factorisation fills in badly in three dimensions, so there the peer is plain sweeps, until no value"
        f" changes by more than {LAST_CHANGE:g}.",
        [*map(row, pairs), *_three_dimensions(settings)],
    )


def _three_dimensions(settings: Settings) -> Iterator[Row]:
    mdp = MODELS[_CUBE](settings.seed, settings.scale)
    for name, policy in _policies(mdp).items():
        ours, theirs = (
            partial(planners.evaluate, policy=policy),
            timed(partial(partial, SparseModel(mdp).sweep, policy)),
        )
        yield _row(f"`evaluate`, {name} policy", _CUBE, settings, ours, "SciPy sweeps", theirs)


def _policies(mdp: MDP) -> dict[str, Policy]:
    return {"optimal": planners.solve(mdp).policy, "uniform": np.full(mdp.R.shape, 1 / mdp.n_actions)}


def _row(
    call: str,
    model: str,
    settings: Settings,
    planner: Callable[[MDP], Floats],
    peer: str,
    theirs: Timed[Floats],
) -> Row:
    ours = timed_on_new_models(planner, partial(MODELS[model], settings.seed, settings.scale))
    require_agreement(f"{call} and {peer} on {model}", ours.answer, theirs.answer, EPSILON)
    return {"call": call, "model": model} | compared(ours.seconds, {peer: theirs.seconds})
