"""The arguments that the planners have in common."""

from typing import TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats
from gridmdp_envs.model.numbers import number
from gridmdp_envs.sources.adapter import Adapter
from gridmdp_envs.sources.families import Memory
from gridmdp_envs.sources.wrappers import AnyEnv

Problem: TypeAlias = MDP | AnyEnv | Adapter

# So that what has been worked out for a toy-text environment is found again, for as long as it is not edited.
_toy_text: Memory = WeakKeyDictionary()


def adapt(problem: Problem) -> Adapter:
    """The adapter of `problem`. A public function calls this once, and hands the result on as the problem."""
    return problem if isinstance(problem, Adapter) else Adapter(problem, memory=_toy_text)


def as_mdp(problem: Problem, gamma: float | None = None) -> MDP:
    """The model of `problem`, with `gamma` in place of its own discount if one is given."""
    return problem.replace(gamma=gamma) if isinstance(problem, MDP) else adapt(problem).mdp(gamma)


def check_epsilon(epsilon: object) -> None:
    """Refuse an accuracy that is neither a positive number nor `None`."""
    if epsilon is not None and number("epsilon", epsilon) <= 0:
        raise ValueError(f"epsilon must be a positive number, not {epsilon!r}")


def check_no_overflow(values: Floats | float) -> None:
    """Refuse values that should be finite and are not."""
    if not np.isfinite(values).all():
        raise ValueError("the values overflow float64: scale the rewards down")


def starting_values(mdp: MDP, initial_values: ArrayLike | None, unknown: Bools) -> Floats:
    """A new `(S,)` array to iterate on. Only the states of `unknown` value take what is given."""
    values = np.asarray(0.0 if initial_values is None else initial_values, float)
    if values.shape not in ((), (mdp.n_states,)):
        raise ValueError(f"initial_values must have shape ({mdp.n_states},), not {values.shape}")
    values = np.where(unknown, values, 0.0)
    if not np.isfinite(values).all():
        state = int(np.isfinite(values).argmin())
        raise ValueError(f"initial_values: {mdp.state_name(state)} has the value {values[state]}")
    return values
