"""Policies that change with the step of the episode."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats, Ints
from gridmdp_envs.model.given import plain
from planners.solvers.policies import as_probabilities
from planners.solvers.results import HorizonSolution, Record


@dataclass(frozen=True, eq=False, repr=False)
class ByStep(Record):
    """What `by_step` returns. Row `t` of `policy` is followed after `t` steps."""

    policy: Floats | Ints

    def __repr__(self) -> str:
        return f"by_step(<array of shape {self.policy.shape}>)"


def by_step(policy: ArrayLike) -> ByStep:
    """An agent from `(H, S)` actions or `(H, S, A)` probabilities, whose row `t` is for step `t`, from 0.

    H is the horizon. A longer episode goes on with row 0, which is the most far-sighted. The rows are
    copied, and are checked against a problem only when they are used on one.

    Args:
        policy: An array with at least one row, or the result of `backward_induction`.
    """
    rows = np.array(
        plain(policy.policy if isinstance(policy, ByStep | HorizonSolution) else policy, "policy")
    )
    if rows.dtype.kind not in "iufb" or rows.ndim not in (2, 3) or not rows.size:
        raise ValueError(
            f"by_step takes (H, S) actions or (H, S, A) probabilities, not {rows.dtype} of shape {rows.shape}"
        )
    return ByStep(rows)


def checked_plan(mdp: MDP, agent: ByStep | HorizonSolution) -> Floats | Ints:
    """The rows of `agent`, if each is a policy for `mdp`."""
    rows = agent.policy
    if not len(rows):
        raise ValueError("a plan for horizon=0 takes no action, so there is nothing to score")
    if rows.shape[1:] not in ((mdp.n_states,), mdp.R.shape):
        raise ValueError(
            f"a policy for H steps must have shape (H, {mdp.n_states}) for actions or"
            f" (H, {mdp.n_states}, {mdp.n_actions}) for probabilities, not {rows.shape}"
        )
    if isinstance(agent, HorizonSolution) and rows.max() < mdp.n_actions and mdp.available.all():
        return rows
    plan = np.empty(rows.shape, float if rows.ndim == 3 else np.min_scalar_type(-mdp.n_actions))
    for step, row in enumerate(rows):
        try:
            table = as_probabilities(mdp, row)
        except ValueError as error:
            raise ValueError(f"at step {step}, {error}") from None
        plan[step] = table if rows.ndim == 3 else table.argmax(axis=1)
    plan.flags.writeable = False
    return plan
