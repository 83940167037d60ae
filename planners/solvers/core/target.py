"""When to stop a textbook algorithm whose own rule cannot tell: on a model of mixed scales, or at gamma 1
where Bellman's equation has many solutions. There its iterates are held against the proven optimum.
"""

from dataclasses import replace

import numpy as np

from gridmdp_envs.model.arrays import Floats
from planners.kernels.backups import action_values
from planners.kernels.model import EPS, Model
from planners.kernels.residuals import start_value
from planners.solvers.results import Solution


class Target:
    """The `optimum`, and the `tolerance` within which each state's value has reached it."""

    def __init__(self, model: Model, initial: Floats, optimum: Solution, tolerance: Floats) -> None:
        self._model, self._initial, self.optimum = model, initial, optimum
        self._finite = np.isfinite(optimum.values)
        self._values, self._tolerance = optimum.values[self._finite], tolerance[self._finite]

    def distance(self, values: Floats) -> float:
        """How many tolerances the worst finite state is off."""
        with np.errstate(over="ignore"):
            return float((self._gaps(values) / np.maximum(self._tolerance, 1e-300)).max(initial=0.0))

    def solution(self, values: Floats) -> Solution:
        """The optimum, with `values` for its own if they have reached it. 0 and infinity stay exact."""
        if not self.distance(values) <= 1:
            return self.optimum
        bound = (self.optimum.error_bound + float(self._gaps(values).max(initial=0.0))) * (1 + 4 * EPS)
        values = np.where(self._finite & (self.optimum.values != 0), values, self.optimum.values)
        q = action_values(self._model, values).reshape(self.optimum.q.shape)
        q[np.isnan(q)] = -np.inf
        start = start_value(self._initial, values)
        return replace(self.optimum, values=values, q=q, start_value=start, error_bound=bound)

    def _gaps(self, values: Floats) -> Floats:
        return np.abs(values[self._finite] - self._values)
