"""Training and scoring."""

from functools import partial

import gymnasium as gym
import numpy as np

import planners
from benchmarks.peers import bettermdptools
from benchmarks.tables import Seconds, Table, compared
from benchmarks.timing import DisagreementError, Settings, require_agreement, timed, timed_warm
from gridmdp_envs.model.arrays import Floats

_GAMMA = 0.99
_LAKE = "FrozenLake-v1"
_ROLLOUTS = 1000


def training(settings: Settings) -> Table:
    """One seed of Q-learning, on one core."""
    env, steps = gym.make(_LAKE), settings.count(5_000_000, 100_000)
    train = partial(planners.train, env, "q_learning", steps=steps, seeds=[settings.seed], gamma=_GAMMA)
    ours, theirs = timed_warm(train), bettermdptools.q_learning(_LAKE, _GAMMA, settings.seed)
    our_regret, their_regret, untrained = (
        planners.score(env, planners.greedy(q), gamma=_GAMMA).regret
        for q in (ours.answer.q[0], theirs.answer, np.zeros_like(theirs.answer))
    )
    note = (
        f"Final regret: {our_regret:.3f} for ours, {their_regret:.3f} for theirs, {untrained:.3f} untrained."
    )
    if not max(our_regret, their_regret) < untrained:
        raise DisagreementError(f"a Q-learner learned nothing. {note}")
    row = compared(Seconds(ours.seconds / steps), {"bettermdptools": theirs.seconds}, 500)
    return Table(
        "Q-learning",
        f"Ours takes {steps:,} steps with one seed, and its time includes 100 exact checkpoints. {note}",
        [{"per step": f"`train` on {_LAKE}"} | row],
    )


def scoring(settings: Settings) -> Table:
    """An exact score beside the estimate that it replaces."""
    env = gym.make("Taxi-v4")
    policy = planners.solve(env, gamma=_GAMMA).policy
    ours = timed_warm(partial(planners.score, env, policy, gamma=_GAMMA))
    theirs = timed(lambda: partial(_returns, env, policy.tolist(), settings.seed))
    exact, standard_error = ours.answer.expected_return, theirs.answer.std() / np.sqrt(_ROLLOUTS)
    assert exact is not None  # Taxi has a time limit
    require_agreement("the return on Taxi", exact, theirs.answer.mean(), 5 * standard_error)
    row = compared(ours.seconds, {f"{_ROLLOUTS:,} rollouts": theirs.seconds}, 100)
    return Table(
        "Scoring",
        "The optimum is already known. The policy is the optimal one, whose rollouts are the shortest.",
        [{"call": "`score` on Taxi-v4"} | row],
    )


def _returns(env: gym.Env[int, int], policy: list[int], seed: int) -> Floats:
    env.reset(seed=seed)
    returns = []
    for _ in range(_ROLLOUTS):
        state, total, over = env.reset()[0], 0.0, False
        while not over:
            state, reward, terminated, truncated, _ = env.step(policy[state])
            total, over = total + float(reward), terminated or truncated
        returns.append(total)
    return np.array(returns)
