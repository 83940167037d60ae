"""The planners that `solve` and `compare` offer."""

from collections.abc import Callable

import planners
from planners.solvers.results import Solution

METHODS = (
    "solve",
    "value_iteration",
    "gauss_seidel",
    "prioritized_sweeping",
    "policy_iteration",
    "modified_policy_iteration",
    "linear_program",
)
_BY_INITIALS = {"".join(word[0] for word in name.split("_")): name for name in METHODS[1:]}


def planner(method: str) -> Callable[..., Solution]:
    """The planner with this name, or with these initials."""
    name = _BY_INITIALS.get(method, method)
    if name not in METHODS:
        raise ValueError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    function: Callable[..., Solution] = getattr(planners, name)
    return function
