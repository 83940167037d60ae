"""The Storm model checker, through `stormpy`."""

from functools import partial

import numpy as np
import stormpy

from benchmarks.peers.pairs import available_pairs
from benchmarks.timing import EPSILON, LONG_JOB, DisagreementError, Timed, difference, timed, timed_once
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats

_PRECISIONS = EPSILON * 10.0 ** -np.arange(8)
_METHODS = "topological", "optimistic_value_iteration", "value_iteration"
_HOPELESS = 2  # times the best time so far

stormpy.set_loglevel_error()
stormpy.set_settings(["--minmax:absolute"])  # as epsilon is; its default, relative, does more work


def solve(mdp: MDP, truth: Floats, tolerance: float) -> Timed[Floats]:
    """Storm's fastest run whose values come within `tolerance` of `truth`.

    At gamma 1 it has a choice of methods, and the precision of most bounds the last change, not the error.
    So each is tightened until its answer is accurate, and the runs that fell short are not counted.
    """
    sign, query = _query(mdp)
    model, formula = _converted(mdp, sign), stormpy.parse_properties(query)[0]
    accurate: list[Timed[Floats]] = []
    for method in _METHODS if mdp.gamma == 1 else [None]:
        for precision in _PRECISIONS:
            job = partial(stormpy.model_checking, model, formula, environment=_environment(method, precision))
            run = timed_once(job)
            if any(run.seconds > _HOPELESS * other.seconds for other in accurate):
                break
            values = np.where(mdp.live, sign * np.array(run.answer.get_values()), 0.0)
            if difference(truth, values) <= tolerance:
                again = timed(partial(partial, job)) if run.seconds < LONG_JOB else run
                accurate.append(Timed(min(run.seconds, again.seconds), values))
                break
    if not accurate:
        raise DisagreementError(f"Storm's values differ from ours by {difference(truth, values):.3g}")
    return min(accurate, key=lambda run: run.seconds)


def _environment(method: str | None, precision: float) -> stormpy.Environment:
    environment = stormpy.Environment()
    solver = environment.solver_environment.minmax_solver_environment
    solver.precision = stormpy.Rational(precision)
    if method:
        solver.method = getattr(stormpy.MinMaxMethod, method)
    return environment


def _query(mdp: MDP) -> tuple[int, str]:
    """The sign that turns our rewards into Storm's, and the question to put."""
    if mdp.gamma < 1:
        return 1, f"Rmax=? [ Cdiscount={mdp.gamma} ]"
    if mdp.R.max() <= 0:
        return -1, 'Rmin=? [ F "end" ]'
    return 1, 'Rmax=? [ F "end" ]' if mdp.goals is None else 'Pmax=? [ F "goal" ]'


def _converted(mdp: MDP, sign: int) -> stormpy.SparseMdp:
    P, R, state, _ = available_pairs(mdp)
    entries, n_states = P.tocoo(), P.shape[1]
    builder = stormpy.SparseMatrixBuilder(*P.shape, P.nnz, has_custom_row_grouping=True, row_groups=n_states)
    first_rows = np.searchsorted(state, np.arange(n_states)).tolist()
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), first_rows)
    labels = stormpy.StateLabeling(n_states)
    for name, states in {"init": mdp.initial > 0, "end": ~mdp.live, "goal": mdp.goals}.items():
        if states is not None:
            labels.add_label(name)
            labels.set_states(name, stormpy.BitVector(n_states, np.flatnonzero(states).tolist()))
    rewards = stormpy.SparseRewardModel(optional_state_action_reward_vector=(sign * R).tolist())
    return stormpy.SparseMdp(stormpy.SparseModelComponents(builder.build(), labels, {"": rewards}))
