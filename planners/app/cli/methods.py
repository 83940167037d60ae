"""The planners that `solve` and `compare` offer."""

from collections.abc import Callable, Collection
from typing import Any

import planners
from planners.solvers.catalogue import PLANNERS

_BY_INITIALS = {"".join(word[0] for word in name.split("_")): name for name in PLANNERS[1:]}


def planner(method: str, choices: Collection[str]) -> Callable[..., Any]:
    """The planner among `choices` with this name, or with these initials."""
    name = _BY_INITIALS.get(method, method)
    if name not in choices:
        raise ValueError(f"--method takes one of {', '.join(choices)}, not {method!r}")
    function: Callable[..., Any] = getattr(planners, name)
    return function
