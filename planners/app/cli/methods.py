"""The planners that `solve` and `compare` offer."""

from collections.abc import Callable, Sequence
from typing import Any

import planners

COMPARABLE = (
    "solve",
    "value_iteration",
    "gauss_seidel",
    "prioritized_sweeping",
    "policy_iteration",
    "modified_policy_iteration",
    "linear_program",
)
METHODS = (*COMPARABLE, "backward_induction", "solve_average")  # these two have other criteria
_BY_INITIALS = {"".join(word[0] for word in name.split("_")): name for name in METHODS[1:]}


def planner(method: str, choices: Sequence[str]) -> Callable[..., Any]:
    """The planner among `choices` with this name, or with these initials."""
    name = _BY_INITIALS.get(method, method)
    if name not in choices:
        raise ValueError(f"--method takes one of {', '.join(choices)}, not {method!r}")
    function: Callable[..., Any] = getattr(planners, name)
    return function
