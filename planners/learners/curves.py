"""What one learner did on one problem, seed by seed."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from gridmdp_envs.model.arrays import Floats, Ints
from planners.learners.intervals import Interval, finite_interval, mean_interval
from planners.solvers.results import Record

Measure: TypeAlias = Literal["regret", "cumulative_regret", "reward", "episodes", "returns", "lengths"]


class Trial(NamedTuple):
    """One seed: its figures at each checkpoint, those of each episode if any, and its last table."""

    steps: Ints
    regret: Floats
    reward: Floats
    episodes: Ints
    cumulative_regret: Floats  # NaN if it was not recorded
    returns: Floats
    lengths: Ints
    final: Floats

    @classmethod
    def blank(cls, checkpoints: int, episodes: int) -> "Trial":
        """A run to be filled in."""
        steps, ended = np.empty((2, checkpoints), np.int64)
        regret, reward, lost = np.empty((3, checkpoints))
        returns, lengths = np.empty(episodes), np.empty(episodes, np.int64)
        return cls(steps, regret, reward, ended, lost, returns, lengths, np.empty(0))

    def record(
        self, checkpoint: int, steps: int, regret: float, reward: float, episodes: int, lost: float
    ) -> None:
        """Fill in one checkpoint."""
        for column, figure in zip(self, (steps, regret, reward, episodes, lost), strict=False):
            column[checkpoint] = figure


def joined(runs: Sequence[Trial]) -> tuple[dict[str, Any], Floats]:
    """The runs as fields of `Curves`, and their final tables, with a leading axis of seeds."""
    *columns, finals = zip(*runs, strict=True)
    fields = dict(zip(Trial._fields, map(np.stack, columns), strict=False))
    if np.isnan(fields["cumulative_regret"]).any():
        del fields["cumulative_regret"]
    if not fields["returns"].size:
        del fields["returns"], fields["lengths"]
        fields["steps"] = runs[0].steps
    if longest := max((len(table) for table in finals if table.ndim == 3), default=0):
        plans = (table.reshape(-1, *table.shape[-2:]) for table in finals)  # each goes on with its first row
        finals = tuple(np.concatenate([plan, plan[[0] * (longest - len(plan))]]) for plan in plans)
    return fields, np.stack(finals)


def mean_in_words(seeds: Floats, digits: int = 3) -> str:
    """The mean of some regrets; or how many are infinite, and the mean of the others."""
    finite = seeds[~np.isinf(seeds)]
    if len(finite) in (0, len(seeds)):
        return f"{seeds.mean():.{digits}g}"
    return f"inf in {len(seeds) - len(finite)}, else {finite.mean():.{digits}g}"


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Record):
    """The learning curves of one learner on one problem.

    Attributes:
        learner: Its name.
        settings: All that the runs depend on besides the seed, as `name=value` words.
        seeds: `(seeds,)`.
        steps: `(checkpoints,)`, the environment steps taken by each checkpoint. Where the budget is in
            episodes, they differ by seed: `(seeds, checkpoints)`.
        regret: `(seeds, checkpoints)`, exact and from the start distribution, as in `score`. At gamma 1 a
            policy that never ends may have infinite regret. At gamma 1 with a time limit, it is
            `Score.horizon_regret` if the optimum is infinite or the policy depends on the step.
        reward: `(seeds, checkpoints)`, the undiscounted total earned so far, exploration included.
        episodes: `(seeds, checkpoints)`, the episodes ended or truncated so far.
        cumulative_regret: `(seeds, checkpoints)`, the sum of `V*(s) - Q*(s, a)` over all actions taken so
            far. At gamma 1 with a time limit these are the values of the steps that were left. It is
            `None` if it was not recorded.
        returns: `(seeds, episodes)`, each episode's undiscounted return, where the budget is in
            episodes; otherwise `None`.
        lengths: Likewise, each episode's number of steps.
    """

    learner: str
    settings: str
    seeds: Ints
    steps: Ints
    regret: Floats
    reward: Floats
    episodes: Ints
    _: KW_ONLY
    cumulative_regret: Floats | None = None
    returns: Floats | None = None
    lengths: Ints | None = None

    @property
    def budget(self) -> Literal["steps", "episodes"]:
        """What the runs were given so many of."""
        return "steps" if self.steps.ndim == 1 else "episodes"

    def samples(self, measure: Measure) -> Floats:
        """The field of this name, with a row for each seed. One that was not recorded is an error."""
        if measure not in get_args(Measure):
            raise ValueError(f"measure must be one of {', '.join(get_args(Measure))}, not {measure!r}")
        if (numbers := getattr(self, measure)) is None:
            why = (
                "results of gridmdp 0.1.0 have none, and neither do runs whose action gaps were too many"
                if measure == "cumulative_regret"
                else "they need episodes= in place of steps=, and once saved, the .npz file beside the CSV"
            )
            raise ValueError(f"{self.learner!r} has no {measure}: {why}")
        return np.asarray(numbers, float)

    def interval(
        self, measure: Measure = "regret", confidence: float = 0.95, *, finite: bool = False
    ) -> Interval:
        """`(mean, low, high)` over the seeds at each checkpoint or episode. It is never NaN.

        The interval is SciPy's BCa bootstrap, or above 1000 seeds its percentile one, and repeats exactly.
        It has no width where all seeds agree, and tends to be too narrow with fewer than about ten.

        Args:
            measure: A field with a row for each seed. One that was not recorded is an error.
            confidence: The level, between 0 and 1.
            finite: Whether to leave out infinite seeds, wherever there are others. Otherwise one
                infinite seed makes all three infinite.
        """
        return (finite_interval if finite else mean_interval)(self.samples(measure), confidence)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.learner!r}, seeds={len(self.seeds)},"
            f" {self.budget}={getattr(self, self.budget).max()},"
            f" mean final regret={mean_in_words(self.regret[:, -1], 4)})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Training(Curves):
    """What `train` returns: the `Curves` of the greedy policy, and the tables that were learned.

    Attributes:
        q: `(seeds, S, A)`, `-inf` where an action is unavailable. `greedy(q[i])` is the last policy
            scored. For double Q it is the mean of the two tables, for actor-critic the preferences. For
            PSRL and UCBVI at gamma 1 it is `(seeds, H, S, A)`, and the policy is `by_step(greedy(q[i]))`.
    """

    q: Floats
