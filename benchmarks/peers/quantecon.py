"""QuantEcon's `DiscreteDP`."""

from collections.abc import Callable
from functools import cache
from time import perf_counter

from quantecon.markov import DiscreteDP
from quantecon.markov import backward_induction as induct

from benchmarks.models import MODELS
from benchmarks.peers.pairs import available_pairs
from benchmarks.timing import EPSILON, Timed, timed
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats

_NO_CAP = 10**9
_LEG = 3
_TINY_STATES = 100


def value_iteration(mdp: MDP) -> Timed[Floats]:
    """Its value iteration."""
    return _timed(mdp, lambda model: model.solve("vi", epsilon=EPSILON, max_iter=_NO_CAP).v)


def modified_policy_iteration(mdp: MDP) -> Timed[Floats]:
    """Its modified policy iteration, with k = 20."""
    return _timed(mdp, lambda model: model.solve("mpi", epsilon=EPSILON, max_iter=_NO_CAP).v)


def policy_iteration(mdp: MDP) -> Timed[Floats]:
    """Its policy iteration, which can cycle forever among tied actions: ask `policy_iteration_ends` first."""
    return _timed(mdp, lambda model: model.solve("pi", max_iter=_NO_CAP).v)


def policy_iteration_ends(mdp: MDP, seconds: float) -> bool:
    """Whether its policy iteration ends in about this time. It has no callback, so it runs in short legs."""
    _warm_up_model(is_dense(mdp)).solve("pi")
    model, values = _converted(mdp, is_dense(mdp)), None
    deadline = perf_counter() + seconds
    while perf_counter() < deadline:
        leg = model.solve("pi", v_init=values, max_iter=_LEG)
        if leg.num_iter < _LEG:
            return True
        values = leg.v
    return False


def backward_induction(mdp: MDP, horizon: int) -> Timed[Floats]:
    """Its values with `horizon` steps to go."""
    return _timed(mdp, lambda model: induct(model, horizon)[0][0])


def is_dense(mdp: MDP) -> bool:
    """Whether dense arrays are the faster form of this model."""
    return mdp.n_states <= _TINY_STATES or 4 * len(mdp.outcomes.probability) > mdp.R.size * mdp.n_states


def _timed(mdp: MDP, method: Callable[[DiscreteDP], Floats]) -> Timed[Floats]:
    dense = is_dense(mdp)
    method(_warm_up_model(dense))
    model = _converted(mdp, dense)
    return timed(lambda: lambda: method(model))


@cache
def _warm_up_model(dense: bool) -> DiscreteDP:
    return _converted(MODELS["reference 5x5, gamma 0.9"](0), dense)


def _converted(mdp: MDP, dense: bool) -> DiscreteDP:
    if dense:
        P, R = mdp.to_arrays()
        return DiscreteDP(R, P, mdp.gamma)
    pairs = available_pairs(mdp)
    return DiscreteDP(pairs.R, pairs.P, mdp.gamma, pairs.state, pairs.action)
