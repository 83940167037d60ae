"""mdpsolver, a C++ solver that uses every core."""

from collections.abc import Callable
from itertools import pairwise

import mdpsolver
import numpy as np

from benchmarks.timing import EPSILON, Timed, timed
from gridmdp_envs import MDP
from gridmdp_envs.model.arrays import Floats


def modified_policy_iteration(mdp: MDP) -> Timed[Floats]:
    """Its default algorithm, with 20 sweeps between improvements: on grids that beats its default of 100."""
    P, R = mdp.to_arrays(sparse=True)

    def nested(flat: list[float]) -> list[list[list[float]]]:
        rows = [flat[first:last] for first, last in pairwise(P.indptr.tolist())]
        return [rows[first : first + mdp.n_actions] for first in range(0, len(rows), mdp.n_actions)]

    probabilities, columns = nested(P.data.tolist()), nested(P.indices.tolist())

    def prepare() -> Callable[[], mdpsolver.model]:
        model = mdpsolver.model()  # a new one each time, so that no run starts from the last one's answer
        model.mdp(mdp.gamma, R.tolist(), tranMatProbs=probabilities, tranMatColumns=columns)

        def solve() -> mdpsolver.model:
            model.solve(tolerance=EPSILON, parIterLim=20)
            return model

        return solve

    run = timed(prepare)
    return Timed(run.seconds, np.array(run.answer.getValueVector()))
