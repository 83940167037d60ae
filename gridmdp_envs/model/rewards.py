"""Other rewards on the same transitions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from gridmdp_envs.model.given import plain
from gridmdp_envs.model.names import place
from gridmdp_envs.model.numbers import number_array
from gridmdp_envs.model.outcomes import extent_of

if TYPE_CHECKING:
    from gridmdp_envs.model.mdp import MDP

Reward: TypeAlias = ArrayLike | Callable[[Ints, Ints, Ints, Floats], ArrayLike]


def with_reward(mdp: "MDP", given: Reward) -> dict[str, Any]:
    """The attributes of `mdp` that change with its rewards. Only available actions in live states pay."""
    table, rows, absorbing = mdp.outcomes, mdp.outcomes.rows(), _payable_absorbing(mdp, given)
    paying = np.flatnonzero((mdp.available & (mdp.live | absorbing)[:, None]).ravel()[rows])
    rows = rows[paying]

    def pay(old: Floats) -> Floats:
        if callable(given):
            next_states = table.next_state[paying].astype(np.int64)
            try:
                result = given(*np.divmod(rows, mdp.n_actions), next_states, old)
            except (TypeError, ValueError) as error:
                error.add_note(
                    "reward is called with four arrays, (state, action, next_state, reward), with an entry"
                    " for each outcome. If f takes single numbers, pass np.vectorize(f, otypes=[float])"
                )
                raise
            new = number_array("reward's result", result).astype(float)
            if new.shape not in ((), rows.shape):
                raise ValueError(f"reward must return one number an outcome, {rows.shape}, not {new.shape}")
            return np.broadcast_to(new, rows.shape)
        new = number_array("reward", plain(given, "reward", mdp.states, mdp.actions)).astype(float)
        if new.shape != mdp.R.shape:
            raise ValueError(
                f"reward must have shape (S, A), here {mdp.R.shape}, not {new.shape},"
                " or be a function of the arrays (state, action, next_state, reward)"
            )
        return new.take(rows)

    reward = table.reward.copy()
    new, changes = pay(table.reward[paying]), dict[str, Any]()
    finite = np.isfinite(new)
    if mdp.absorbing is not None and absorbing.any():
        states, reopened = rows // mdp.n_actions, np.zeros_like(absorbing)
        reopened[states[absorbing[states] & finite & (new != 0)]] = True
        new = np.where((absorbing & ~reopened)[states], 0.0, new)
        finite = np.isfinite(new) | (reopened[states] & np.isneginf(new))  # unavailable, as in `R`
        table = table._replace(terminated=table.terminated & ~reopened[table.next_state])
        changes = {"live": mdp.live | reopened, "absorbing": mdp.absorbing & ~reopened}
    reward[paying] = new
    if not finite.all():
        state, action = divmod(int(rows[finite.argmin()]), mdp.n_actions)
        where = place(mdp.states[state], mdp.actions[action])
        raise ValueError(f"{where}: reward {new[finite.argmin()]} is not a finite number")

    decay = None
    if mdp.reward_decay is not None:
        soon, late = (new - pay((table.reward - t * mdp.reward_decay)[paying]) for t in (1, 10_000))
        if not np.allclose(late / 10_000, soon, rtol=1e-6, atol=1e-12):
            raise ValueError("these rewards shrink with each step, so a new one must be linear in them")
        if soon.any():
            decay = np.zeros(len(reward))
            decay[paying] = late / 10_000

    table = table._replace(reward=reward)
    R = table.row_sums(table.probability * reward).reshape(mdp.R.shape)
    return changes | {
        "outcomes": table,
        "R": R,
        "available": R > -np.inf,
        "extent": extent_of(table, mdp.n_states),
        "reward_decay": decay,
    }


def _payable_absorbing(mdp: "MDP", given: Reward) -> Bools:
    """The states that end episodes only for want of a reward, and to which `given` may bring one.

    A function such as `reward - 1` adjusts the task that the old rewards set, so it keeps their endings.
    """
    if mdp.absorbing is None or (
        callable(given) and mdp.outcomes.reward[mdp.outcomes.reward > -np.inf].any()
    ):
        return np.zeros(mdp.n_states, bool)
    return mdp.absorbing if mdp.goals is None else mdp.absorbing & ~mdp.goals
