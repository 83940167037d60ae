"""What runs on one problem have in common: the budget, the seeds and the yardstick."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints, frozen
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.sources.adapter import Adapter
from planners.kernels.model import Model
from planners.learners.rule import Spec
from planners.scoring.agents import Behaviour
from planners.scoring.cache import per_model
from planners.scoring.flow import fewest_steps
from planners.scoring.optimum import action_gaps, horizon_gaps, optimum
from planners.scoring.regret import discounted, policy_regret
from planners.scoring.within_limit import horizon_regret
from planners.solvers.backward_induction import checked_horizon
from planners.solvers.core.graph import Graph

Seeds: TypeAlias = int | Sequence[int] | Ints

BARE_MODEL_HORIZON = 1000  # as in GridMDP-Tabular-v0: a learner must get out of states with no way back
MAX_STEPS = 10**11
MAX_SEEDS = 100_000
MAX_SEED = 2**32 - 1
MAX_RESULT_BYTES = 2**31
MAX_GAP_BYTES = 2**29
_STATES_AT_ONCE = 2**16


class Budget(NamedTuple):
    """How long a run is. `checkpoints` are the counts of `unit` at which it is scored; the last ends it."""

    unit: Literal["steps", "episodes"]
    checkpoints: Ints

    @classmethod
    def of(cls, steps: int | None, episodes: int | None, checkpoints: int) -> Self:
        """Evenly spaced checkpoints that end at `steps` or at `episodes`."""
        if (steps is None) == (episodes is None):
            raise TypeError("pass either steps= or episodes=, to say how long each seed runs")
        unit: Literal["steps", "episodes"] = "steps" if episodes is None else "episodes"
        length = whole_number(unit, steps if episodes is None else episodes, 1)
        count = min(whole_number("checkpoints", checkpoints, 1), length)
        if length > MAX_STEPS:
            raise ValueError(f"{unit}={length:,} is over the limit of {MAX_STEPS:,}")
        _check_size(5 * count)
        nth = np.arange(1, count + 1)
        return cls(unit, nth * (length // count) + nth * (length % count) // count)

    @property
    def length(self) -> int:
        """The steps or episodes of a whole run."""
        return int(self.checkpoints[-1])

    @property
    def episodes(self) -> int:
        """How many episodes are recorded one by one."""
        return self.length if self.unit == "episodes" else 0

    def check_size(self, runs: int, table_entries: int) -> None:
        """Refuse so many runs, whose final tables have `table_entries` in all, unless they fit in memory."""
        _check_size(table_entries + runs * (5 * len(self.checkpoints) + 2 * self.episodes))


@dataclass(frozen=True, eq=False)
class Task:
    """One problem and one budget. It is all that a worker needs to score a policy.

    Attributes:
        horizon: The steps after which an episode is truncated, or `None`.
    """

    mdp: MDP
    horizon: int | None
    budget: Budget

    @classmethod
    def of(cls, mdp: MDP, horizon: int | None, budget: Budget) -> Self:
        """Solve `mdp`, once for all the runs."""
        task, best = cls(mdp, horizon, budget), optimum(mdp).start_value
        if not np.isfinite(best):
            if horizon is None:
                raise ValueError(
                    f"at gamma 1 the best total reward is {best}, so regret has no meaning:"
                    " pass a gamma below 1, or give the problem a time limit"
                )
            checked_horizon(mdp, horizon)
        if budget.episodes and horizon is None:
            _check_episodes_end(mdp)
        if np.isnan(task.gaps.item(0)):
            warnings.warn(
                f"cumulative_regret is not recorded: the action gaps of {horizon:,} steps and"
                f" {mdp.n_states:,} states take over {MAX_GAP_BYTES // 2**20} MiB. Pass a gamma below 1"
                " or a shorter time limit",
                stacklevel=3,
            )
        return task

    @property
    def finite_horizon(self) -> int | None:
        """The time limit, if there is no discount. What an action is worth then depends on the step."""
        return self.horizon if self.mdp.gamma == 1 else None

    @property
    def gaps(self) -> Floats:
        """`(T, S, A)`, what each action loses at each step of a `finite_horizon`. Otherwise T is 1."""
        horizon = self.finite_horizon
        return action_gaps(self.mdp)[None] if horizon is None else _gaps_by_step(self.mdp, horizon)

    def regret(self, policy: Behaviour) -> float:
        """The regret of a checked policy. It is infinite if its total reward has no limit."""
        if self.finite_horizon and (len(policy.plan) or np.isinf(optimum(self.mdp).start_value)):
            return horizon_regret(self.mdp, policy, self.finite_horizon)[0]
        if len(policy.plan):
            return discounted(self.mdp, policy).regret
        return policy_regret(self.mdp, policy.table)

    @property
    def description(self) -> str:
        """The task as `name=value` words."""
        return (
            f"gamma={self.mdp.gamma!r} horizon={self.horizon} {self.budget.unit}={self.budget.length}"
            f" checkpoints={len(self.budget.checkpoints)}"
        )


def spec_of(mdp: MDP, horizon: int | None) -> Spec:
    """What a learner is told of `mdp`."""
    return Spec(mdp.available, mdp.gamma, horizon, mdp.extent.lowest_reward, mdp.extent.highest_reward)


def episode_limit(problem: Adapter, horizon: int | None = None) -> int | None:
    """The steps after which a learner's episodes are truncated, unless the user gives a `horizon`."""
    if horizon is not None:
        return whole_number("horizon", horizon, 1)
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


@per_model
def _gaps_by_step(mdp: MDP, horizon: int) -> Floats:
    """All of `horizon_gaps` as one array; if that is too large, a single step of NaN."""
    if horizon * mdp.R.nbytes > MAX_GAP_BYTES:
        return frozen(np.full((1, *mdp.R.shape), np.nan))
    gaps = np.empty((horizon * mdp.n_states, mdp.n_actions))
    for first in range(0, len(gaps), _STATES_AT_ONCE):
        rows = np.arange(first, min(first + _STATES_AT_ONCE, len(gaps)))
        gaps[rows] = horizon_gaps(mdp, horizon)(*np.divmod(rows, mdp.n_states))
    return frozen(gaps.reshape(horizon, *mdp.R.shape))


def _check_episodes_end(mdp: MDP) -> None:
    graph = Graph(Model.of(mdp))
    leads_to_end = graph.reaching(graph.available, graph.having(graph.available & (graph.ending > 0)))
    if len(stuck := np.flatnonzero((fewest_steps(mdp) < np.inf) & ~leads_to_end)):
        raise ValueError(
            f"episodes= needs a time limit here, since no episode can end from {mdp.state_name(stuck[0])}"
        )


def _check_size(numbers: int) -> None:
    if 8 * numbers > MAX_RESULT_BYTES:
        raise ValueError(
            f"the results would take {8 * numbers / 2**30:,.1f} GiB, over the limit of 2 GiB:"
            " ask for fewer seeds, checkpoints or episodes in one call"
        )
