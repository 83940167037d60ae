"""The Storm model checker, through `stormpy`."""

import numpy as np
import stormpy

from benchmarks.timing import EPSILON, Timed, difference, timed
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats

_PRECISIONS = EPSILON * 10.0 ** -np.arange(8)

stormpy.set_loglevel_error()
stormpy.set_settings(["--minmax:absolute"])  # as epsilon is; its default, relative, does more work


def solve(mdp: MDP, truth: Floats, tolerance: float) -> Timed[Floats]:
    """Storm's run at the loosest precision whose values come within `tolerance` of `truth`.

    At gamma 1 its precision bounds the last change, not the error. So the precision is tightened
    until the answer is accurate, and the runs that fell short are not counted against it.
    """
    sign, query = _query(mdp)
    model, formula = _converted(mdp, sign), stormpy.parse_properties(query)[0]
    for precision in _PRECISIONS:
        run = _checked(model, formula, precision)
        values = np.where(mdp.live, sign * np.array(run.answer.get_values()), 0.0)
        if difference(truth, values) <= tolerance:
            break
    return Timed(run.seconds, values)


def _checked(
    model: stormpy.SparseMdp, formula: stormpy.Property, precision: float
) -> Timed[stormpy.ExplicitQuantitativeCheckResult]:
    environment = stormpy.Environment()
    environment.solver_environment.minmax_solver_environment.precision = stormpy.Rational(precision)
    return timed(lambda: lambda: stormpy.model_checking(model, formula, environment=environment))


def _query(mdp: MDP) -> tuple[int, str]:
    """The sign that turns our rewards into Storm's, and the question to put."""
    if mdp.gamma < 1:
        return 1, f"Rmax=? [ Cdiscount={mdp.gamma} ]"
    return (-1, 'Rmin=? [ F "end" ]') if mdp.R.max() <= 0 else (1, 'Pmax=? [ F "goal" ]')


def _converted(mdp: MDP, sign: int) -> stormpy.SparseMdp:
    P, R = mdp.to_arrays(sparse=True)
    entries = P.tocoo()
    builder = stormpy.SparseMatrixBuilder(*P.shape, P.nnz, has_custom_row_grouping=True, row_groups=len(R))
    first_rows = list(range(0, R.size, mdp.n_actions))
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), first_rows)
    labels = stormpy.StateLabeling(len(R))
    for name, states in {"init": mdp.initial > 0, "end": ~mdp.live, "goal": mdp.goals}.items():
        if states is not None:
            labels.add_label(name)
            labels.set_states(name, stormpy.BitVector(len(R), np.flatnonzero(states).tolist()))
    rewards = stormpy.SparseRewardModel(optional_state_action_reward_vector=(sign * R).ravel().tolist())
    return stormpy.SparseMdp(stormpy.SparseModelComponents(builder.build(), labels, {"": rewards}))
