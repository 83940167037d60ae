"""The planners by name. Nothing numerical is imported, so that the command's help can list them."""

from collections.abc import Callable, Collection
from typing import Any

import planners

# Those that find V*, and so can be compared. A title marks the ones whose iterates a textbook shows.
COMPARABLE = {
    "solve": None,
    "value_iteration": "value iteration",
    "gauss_seidel": "Gauss-Seidel",
    "prioritized_sweeping": None,
    "policy_iteration": "policy iteration",
    "modified_policy_iteration": "modified policy iteration",
    "linear_program": None,
}
PLANNERS = (*COMPARABLE, "backward_induction", "solve_average")  # these two have other criteria
_BY_INITIALS = {"".join(word[0] for word in name.split("_")): name for name in PLANNERS[1:]}


def planner(method: str, choices: Collection[str] = PLANNERS) -> Callable[..., Any]:
    """The planner among `choices` with this name, or with these initials."""
    name = _BY_INITIALS.get(method, method)
    if name not in choices:
        raise ValueError(f"the method must be one of {', '.join(choices)}, not {method!r}")
    function: Callable[..., Any] = getattr(planners, name)
    return function
