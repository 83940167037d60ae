"""One seed of a built-in learner: its tables, and the compiled loop driven in short bursts."""

from concurrent.futures import CancelledError
from dataclasses import dataclass

import numpy as np

from gridmdp_envs.model import MDP
from planners.learners import loop
from planners.learners.settings import Baseline

_ENTRIES_PER_BURST = 2**22  # table entries read between two looks at `Stop`: a small fraction of a second


@dataclass
class Stop:
    """Passes Ctrl-C on to the runs on other threads. Unlike a `threading.Event`, it pickles."""

    requested: bool = False

    def check(self) -> None:
        """Raise if the run is no longer wanted."""
        if self.requested:
            raise CancelledError


def sampled_world(mdp: MDP, horizon: int | None) -> loop.World:
    """`mdp` as the loop samples it, with episodes cut short after `horizon` steps."""
    starts = np.flatnonzero(mdp.initial)
    return loop.World(
        mdp.outcomes,
        loop.running_sums(mdp.outcomes.offsets, mdp.outcomes.probability),
        starts,
        np.cumsum(mdp.initial[starts]),
        np.argsort(~mdp.available, axis=1, kind="stable").astype(np.int32, order="C"),
        mdp.available.sum(axis=1),
        mdp.gamma,
        loop.NONE if horizon is None else min(horizon, 2**62),
    )


class Agent:
    """A built-in learner in the middle of a run."""

    def __init__(self, mdp: MDP, world: loop.World, baseline: Baseline, seed: int) -> None:
        self._world, self._rule = world, baseline.rule
        self.memory = _blank_memory(mdp, baseline)
        self.progress = loop.Progress(dice=int(np.random.default_rng(seed).integers(2**62)))
        longest_row = mdp.extent.most_outcomes
        entries_per_step = mdp.n_actions + self._rule.planning_steps * (mdp.n_actions + longest_row)
        self._burst = max(1, _ENTRIES_PER_BURST // entries_per_step)

    def learn(self, until: int, stop: Stop) -> None:
        """Go on until `until` steps have been taken in all."""
        while self.progress.step < until:
            stop.check()
            end = min(until, self.progress.step + self._burst)
            self.progress = loop.advance(self._world, self._rule, self.memory, self.progress, end)


def _blank_memory(mdp: MDP, baseline: Baseline) -> loop.Memory:
    kind = baseline.rule.kind
    values = np.where(mdp.live, baseline.initial_value, 0.0)
    q = np.where(mdp.available, 0.0 if kind == loop.ACTOR_CRITIC else values[:, None], -np.inf)
    rows, outcomes = (q.size, len(mdp.outcomes.reward)) if kind == loop.DYNA_Q else (0, 0)
    return loop.Memory(
        q,
        tries=np.zeros(q.size, np.int64),
        halves=np.repeat(q[None], 2 if kind == loop.DOUBLE_Q else 0, axis=0),
        critic=values if kind == loop.ACTOR_CRITIC else np.empty(0),
        counts=np.zeros(outcomes, np.int64),
        tried=np.zeros(rows, np.int64),
    )
