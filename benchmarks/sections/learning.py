"""Q-learning beside that of bettermdptools."""

from functools import partial

import gymnasium as gym
import numpy as np

import planners
from benchmarks.peers import bettermdptools
from benchmarks.tables import OURS, Ratio, Row, Seconds, Table
from benchmarks.timing import DisagreementError, Settings, timed_warm
from gridmdp_envs.model.arrays import Floats

_GAMMA = 0.99
_LAKE = "FrozenLake-v1"


def training(settings: Settings) -> Table:
    """One seed on one core, with the peer's budget of steps and with a larger one."""
    env, theirs = gym.make(_LAKE), bettermdptools.q_learning(_LAKE, _GAMMA, settings.seed)
    their_steps, their_q = theirs.answer

    def regret(q: Floats) -> float:
        return planners.score(env, planners.greedy(q), gamma=_GAMMA).regret

    untrained = regret(np.zeros_like(their_q))

    def row(learner: str, steps: int, seconds: Seconds, q: Floats) -> Row:
        if not regret(q) < untrained:
            raise DisagreementError(f"the Q-learning of {learner} learned nothing in {steps:,} steps")
        return {
            "learner": learner,
            "steps": steps,
            "final regret": f"{regret(q):.3f}",
            "time": seconds,
            "per step": Seconds(seconds / steps),
        }

    rows = [row("bettermdptools", their_steps, theirs.seconds, their_q)]
    for steps in their_steps, settings.count(5_000_000, 200_000):
        train = partial(planners.train, env, "q_learning", steps=steps, seeds=[settings.seed], gamma=_GAMMA)
        ours = timed_warm(train)
        ratio = Ratio(theirs.seconds / their_steps / (ours.seconds / steps))
        rows.append(row(OURS, steps, ours.seconds, ours.answer.q[0]) | {"ratio": ratio})
    return Table(
        "Q-learning",
        f"Each side learns {_LAKE} at gamma {_GAMMA} with one seed and its own default settings."
        f" bettermdptools takes {bettermdptools.EPISODES:,} episodes. `train` takes as many steps as those"
        " came to, and then runs again with more. Its time includes 100 exact checkpoints. The ratio compares"
        f" the times per step. An untrained agent has a regret of {untrained:.3f}.",
        rows,
    )
