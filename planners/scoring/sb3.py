"""A Stable-Baselines3 callback that logs exact scores during training. Needs the `sb3` extra."""

from stable_baselines3.common.callbacks import BaseCallback

from gridmdp_envs.model.numbers import whole_number
from planners.scoring.agents import adapt_for
from planners.scoring.exact import score
from planners.scoring.report import Score
from planners.solvers.problem import Problem, adapt

_LOGGED = ("regret", "value", "normalized", "expected_return", "success", "expected_length")


class RegretCallback(BaseCallback):  # type: ignore[misc]
    """Scores the model when training starts, every `every` steps, and when it ends.

    The model's logger gets `regret`, `value`, `normalized`, `expected_return`, `success` and
    `expected_length` under `exact/`, unless they are `None`; with several maps or seeds, `worst_regret` too.
    No episode is played and no random number drawn, so training goes exactly as it would without it.

    Args:
        problem: An environment like the one that the model trains on; it may be that very one.
        every: Environment steps between scores, counted over all parallel environments; at least 1.
        horizon, gamma: As for `score`.

    Attributes:
        scores: Each `Score` so far, by the number of steps at which it was taken.
    """

    def __init__(
        self, problem: Problem, every: int = 1000, *, horizon: int | None = None, gamma: float | None = None
    ) -> None:
        super().__init__()
        self._problem, self._adapter, self._horizon = problem, adapt(problem), horizon
        self._gamma = self._adapter.mdp(gamma).gamma
        self._every = whole_number("every", every, 1)
        self._due = 0
        self.scores: dict[int, Score] = {}

    def _on_training_start(self) -> None:
        if self.num_timesteps == 0:
            self.scores = {}
        self._record()

    def _on_step(self) -> bool:
        if self.num_timesteps >= self._due:
            self._record()
        return True

    def _on_training_end(self) -> None:
        self._record()
        self.logger.dump(self.num_timesteps)

    def _record(self) -> None:
        # Adapting may tabulate, so it is done again only after an edit, or if tabulated statistics move.
        problem = self._adapter if self._adapter.is_current() else self._problem
        self._adapter = adapt_for(problem, self.model)
        result = score(self._adapter, self.model, self._horizon, gamma=self._gamma)
        self.scores[self.num_timesteps] = result
        self._due = (self.num_timesteps // self._every + 1) * self._every
        for name in _LOGGED:
            if (figure := getattr(result, name)) is not None:
                self.logger.record(f"exact/{name}", figure)
        if result.parts is not None:
            self.logger.record("exact/worst_regret", max(part.regret for part in result.parts.values()))
