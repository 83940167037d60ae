"""What runs on one problem have in common: the budget, the seeds and the yardstick."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self, TypeAlias

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.sources.adapter import Adapter
from planners.learners.rule import Spec
from planners.scoring.optimum import optimum
from planners.scoring.regret import policy_regret

Seeds: TypeAlias = int | Sequence[int] | Ints

BARE_MODEL_HORIZON = 1000  # as in GridMDP-Tabular-v0: a learner must get out of states with no way back
MAX_STEPS = 10**11
MAX_SEEDS = 100_000
MAX_SEED = 2**32 - 1
MAX_RESULT_BYTES = 2**31


@dataclass(frozen=True, eq=False)
class Task:
    """One problem and one budget. It is all that a worker needs to score a policy.

    Attributes:
        horizon: The steps after which an episode is truncated, or `None`.
        checkpoints: The step counts at which the policy is scored.
    """

    mdp: MDP
    horizon: int | None
    checkpoints: Ints

    @classmethod
    def of(cls, mdp: MDP, horizon: int | None, checkpoints: Ints) -> Self:
        """Solve `mdp`, once for all the runs."""
        best = optimum(mdp)
        if not np.isfinite(best.start_value):
            raise ValueError(
                f"at gamma 1 the best total reward is {best.start_value}, so regret has no meaning:"
                " pass a gamma below 1"
            )
        return cls(mdp, horizon, checkpoints)

    def regret(self, policy: Floats) -> float:
        """The regret of `(S, A)` probabilities. It is infinite if their total reward has no limit."""
        return policy_regret(self.mdp, policy)

    @property
    def description(self) -> str:
        """The task as `name=value` words."""
        return (
            f"gamma={self.mdp.gamma!r} horizon={self.horizon} steps={self.checkpoints[-1]}"
            f" checkpoints={len(self.checkpoints)}"
        )


def spec_of(mdp: MDP, horizon: int | None) -> Spec:
    """What a learner is told of `mdp`."""
    return Spec(mdp.available, mdp.gamma, horizon, mdp.extent.lowest_reward, mdp.extent.highest_reward)


def episode_limit(problem: Adapter) -> int | None:
    """The steps after which a learner's episodes are truncated."""
    return BARE_MODEL_HORIZON if problem.env is None else problem.time_limit


def seed_list(seeds: Seeds) -> list[int]:
    """The seeds that a count or a sequence stands for."""
    if isinstance(seeds, Sequence | np.ndarray) and not isinstance(seeds, str) and np.iterable(seeds):
        given: Sequence[object] | Ints = seeds
    else:
        given = range(whole_number("seeds", seeds, 1))
    listed = [whole_number("a seed", seed, 0) for seed in islice(given, MAX_SEEDS + 1)]
    if not 0 < len(listed) <= MAX_SEEDS:
        raise ValueError(f"seeds must give from 1 to {MAX_SEEDS:,} seeds")
    if max(listed) > MAX_SEED:
        raise ValueError(f"the seed {max(listed)} is over the limit of {MAX_SEED}")
    [(seed, count)] = Counter(listed).most_common(1)
    if count > 1:
        raise ValueError(f"the seed {seed} is listed {count} times, but would give the same run each time")
    return listed


def checkpoint_steps(steps: int, checkpoints: int, runs: int, table_entries: int) -> Ints:
    """Evenly spaced step counts that end at `steps`, if the results fit in memory.

    There are `runs` runs, whose final tables have `table_entries` entries in all.
    """
    steps = whole_number("steps", steps, 1)
    count = min(whole_number("checkpoints", checkpoints, 1), steps)
    if steps > MAX_STEPS:
        raise ValueError(f"steps={steps:,} is over the limit of {MAX_STEPS:,}")
    size = 8 * (table_entries + (3 * runs + 1) * count)
    if size > MAX_RESULT_BYTES:
        raise ValueError(
            f"the results would take {size / 2**30:,.1f} GiB, over the limit of 2 GiB:"
            " ask for fewer seeds or checkpoints in one call"
        )
    nth = np.arange(1, count + 1)
    return nth * (steps // count) + nth * (steps % count) // count
