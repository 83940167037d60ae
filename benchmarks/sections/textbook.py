"""The textbook planners and exact evaluation, beside the same algorithm elsewhere."""

from collections.abc import Callable
from functools import partial

import numpy as np

import planners
from benchmarks.models import MODELS
from benchmarks.peers import quantecon
from benchmarks.peers.spsolve import SparseModel
from benchmarks.tables import Row, Table, compared
from benchmarks.timing import EPSILON, Settings, Timed, require_agreement, timed, timed_on_new_models
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats

_SMALL, _LARGE = "random 80x80, gamma 0.99", "random 300x300, gamma 0.99"
_HORIZON = 500
_TARGET = 2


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
    optimal, uniform = planners.solve(mdp).policy, np.full(mdp.R.shape, 1 / mdp.n_actions)
    pairs: dict[str, tuple[Callable[[MDP], Floats], Callable[[], Floats]]] = {}
    for name, policy in (("optimal", optimal), ("uniform", uniform)):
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

    note = "SciPy starts from the sparse `(S*A, S)` matrix, and so forms the policy's matrix within its time."
    return Table("Exact evaluation", note, [row(call) for call in pairs])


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
    return {"call": call, "model": model} | compared(ours.seconds, {peer: theirs.seconds}, _TARGET)
