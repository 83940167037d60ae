"""What one learner did on one problem, seed by seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.learners.intervals import Interval, mean_interval
from planners.solvers.results import Record

MEASURES = ("regret", "reward", "episodes")


class Trial(NamedTuple):
    """One seed: the `MEASURES` at each checkpoint, and the Q-table or policy at the last."""

    regret: Floats
    reward: Floats
    episodes: Ints
    final: Floats

    @classmethod
    def blank(cls, checkpoints: int, final: Floats) -> "Trial":
        """A run to be filled in by `record`."""
        return cls(np.empty(checkpoints), np.empty(checkpoints), np.empty(checkpoints, np.int64), final)

    def record(self, checkpoint: int, regret: float, reward: float, episodes: int) -> None:
        """Fill in one checkpoint."""
        self.regret[checkpoint], self.reward[checkpoint], self.episodes[checkpoint] = regret, reward, episodes


def stacked(runs: Sequence[Trial]) -> Trial:
    """The runs as one, with a leading axis of seeds."""
    return Trial(*map(np.stack, zip(*runs, strict=True)))


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Record):
    """The learning curves of one learner on one problem.

    Attributes:
        learner: Its name.
        settings: All that the runs depend on besides the seed, as `name=value` words.
        seeds: `(seeds,)`.
        steps: `(checkpoints,)`, the environment steps taken by each checkpoint.
        regret: `(seeds, checkpoints)`, exact, discounted and from the start distribution. At gamma 1 a
            policy that never ends may have infinite regret.
        reward: `(seeds, checkpoints)`, the undiscounted total earned so far, exploration included.
        episodes: `(seeds, checkpoints)`, the episodes ended or truncated so far.
    """

    learner: str
    settings: str
    seeds: Ints
    steps: Ints
    regret: Floats
    reward: Floats
    episodes: Ints

    def interval(
        self, measure: Literal["regret", "reward", "episodes"] = "regret", confidence: float = 0.95
    ) -> Interval:
        """`(mean, low, high)` over the seeds at each checkpoint, by the bootstrap. Never NaN."""
        if measure not in MEASURES:
            raise ValueError(f"measure must be one of {', '.join(MEASURES)}, not {measure!r}")
        return mean_interval(np.asarray(getattr(self, measure), float), confidence)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.learner!r}, seeds={len(self.seeds)}, steps={self.steps[-1]},"
            f" mean final regret={self.regret[:, -1].mean():.4g})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Training(Curves):
    """What `train` returns: the `Curves` of the greedy policy, and the tables that were learned.

    Attributes:
        q: `(seeds, S, A)`, `-inf` where an action is unavailable. `greedy(q[i])` is the last policy
            scored. For double Q it is the mean of the two tables, for actor-critic the preferences.
    """

    q: Floats
