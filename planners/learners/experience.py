"""The outcomes that a learner has seen, counted: all that a model-based learner knows of the model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridmdp_envs.model.arrays import Floats, Ints
from planners.kernels.jit import inlined
from planners.learners.rule import Transition

_OUTCOME = np.dtype(
    [("reward", "f8"), ("discount", "f8"), ("count", "i8"), ("next_state", "u4"), ("link", "u4")], align=True
)


class Experience(NamedTuple):
    """For each state and action, a linked list of the distinct outcomes seen. Outcome 0 ends a list."""

    first: Ints  # (S, A): where each list begins
    outcomes: NDArray[Any]
    tried: Ints  # (S * A, 2): the states and actions, in the order of their first try
    used: Ints  # how much of `outcomes` and of `tried`


def no_experience(q: Floats) -> Experience:
    """Empty lists, one for each entry of `q`."""
    first, tried = np.zeros(q.shape, np.uint32), np.zeros((q.size, 2), np.uint32)
    return Experience(first, np.zeros(1, _OUTCOME), tried, np.array([1, 0]))


def reserve(memory: Any, steps: int) -> Any:
    """A rule's `memory`, with room in its field `experience` for so many more steps."""
    used, outcomes = memory.experience.used[0], memory.experience.outcomes
    if used + steps <= len(outcomes):
        return memory
    larger = np.zeros(2 * (used + steps), _OUTCOME)
    larger[:used] = outcomes[:used]
    return memory._replace(experience=memory.experience._replace(outcomes=larger))


@inlined
def remember(model: Experience, step: Transition) -> None:
    """Count the step's outcome."""
    at = head = model.first[step.state, step.action]
    while at:
        seen = model.outcomes[at]
        if (
            seen["next_state"] == step.next_state
            and seen["reward"] == step.reward
            and seen["discount"] == step.discount
        ):
            seen["count"] += 1
            return
        at = seen["link"]
    new = model.outcomes[model.used[0]]
    new["reward"], new["discount"], new["next_state"] = step.reward, step.discount, step.next_state
    new["count"], new["link"] = 1, head
    model.first[step.state, step.action] = model.used[0]
    model.used[0] += 1
    if not head:
        model.tried[model.used[1], 0], model.tried[model.used[1], 1] = step.state, step.action
        model.used[1] += 1
