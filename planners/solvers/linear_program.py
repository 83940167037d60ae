"""The linear program whose solution is V*."""

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array

from gridmdp_envs.model.arrays import Floats
from planners.kernels.backups import count_backups
from planners.kernels.model import Model
from planners.solvers.core.run import Run
from planners.solvers.problem import Problem
from planners.solvers.results import Solution


def linear_program(problem: Problem, epsilon: float | None = None, *, gamma: float | None = None) -> Solution:
    """The smallest values that no action improves on, by SciPy's HiGHS.

        minimise sum_s V(s)    subject to    V(s) >= R(s, a) + gamma sum_s' P(s, a, s') V(s')

    HiGHS meets the constraints to about 1e-7. Where that is too rough to prove epsilon, its vertex,
    which is a policy, is evaluated exactly and any last pivots are made by policy iteration.
    `iterations` counts the steps of both. d'Epenoux (1963); Puterman (1994), section 6.9.
    """
    run = Run(problem, gamma, epsilon)
    run.use_merged_model()
    values, run.iterations, failure = _optimal_vertex(run.model)
    proof = run.judge.quick(values)
    if failure:
        raise run.failure(f"HiGHS failed, so use the planner named solve: {failure}", proof)
    if not run.judge.accepts(proof):
        proof, rounds = run.judge.optimise(proof.policy)
        run.iterations += rounds
        run.backups += rounds * count_backups(run.model)
    return run.solution(proof)


def _optimal_vertex(model: Model) -> tuple[Floats, int, str]:
    n_rows, n_states = len(model.R), len(model.live)
    here = csr_array((np.ones(n_rows), model.states(), np.arange(n_rows + 1)), (n_rows, n_states))
    rows = np.flatnonzero(model.R > -np.inf)
    constraints = (model.ahead() - here)[rows]

    # The tolerances of HiGHS are absolute, so each constraint, and then the rewards, are scaled to 1.
    size = abs(constraints).max(axis=1).toarray().ravel()
    size[size == 0] = 1.0
    rewards = model.R[rows] / size
    unit = float(np.median(np.abs(rewards[rewards != 0]))) if rewards.any() else 1.0
    result = linprog(np.ones(n_states), constraints / size[:, None], -rewards / unit, bounds=(None, None))
    if not result.success:
        return np.zeros(n_states), result.nit, result.message
    return np.where(model.live, result.x * unit, 0.0), result.nit, ""
