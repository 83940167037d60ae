"""`Score`: an agent's exact figures, and the report that they print as."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from math import isinf
from statistics import median
from typing import Any

from planners.scoring.mistakes import Mistakes
from planners.scoring.parts import PartScore

_MISTAKES_SHOWN, _PARTS_SHOWN = 5, 3


@dataclass(frozen=True, repr=False)
class Score:
    """An agent's exact figures from the start distribution. A field with no meaning here is `None`.

    Discounted by `gamma`, with no time limit:
        regret: `optimal_value - value`, never negative. Where both are the same infinity, it is
            `horizon_regret`; or with no time limit, the reward lost per step in the long run.
        value, optimal_value: The agent's expected return, and the best possible.
        error_bound: How far off any of those three can be.
        normalized: 0 for the uniform random policy and 1 for the optimum. `None` where the two cannot be
            told apart, where one is infinite, and where the random policy is so bad that a poor agent
            would look nearly optimal beside it.
        mistakes: The states where the regret is lost, costliest first. Their shares sum to `regret`.
            Its `states` and `regrets` are the same ranking as two arrays.

    Undiscounted, within `horizon` steps:
        expected_return, expected_length: The mean total reward and number of steps.
        success, failure, timeout: The chances of ending in a goal, ending elsewhere, and being cut off.
            All are `None` if the task never ends, and the first two if its goals are not known.
        best_return, best_success: The most that any policy reaches; two policies may be needed for both.
        horizon_regret: `best_return - expected_return`, never negative.
        optimum_success: The `success` of the policy whose value is `optimal_value`.

    What was asked:
        gamma, horizon: The discount, and the time limit or `None`.

    With several maps or seeds:
        parts: By the label of each, the figures of the episodes that start there.

    In words:
        warning: Set if no goal can be reached, at all or within the time limit, or if nothing pays.
        notes: Sentences on what the figures mean for this problem and agent.
    """

    regret: float
    value: float
    optimal_value: float
    error_bound: float
    normalized: float | None
    mistakes: Mistakes
    gamma: float
    horizon: int | None
    expected_return: float | None = None
    success: float | None = None
    failure: float | None = None
    timeout: float | None = None
    expected_length: float | None = None
    best_return: float | None = None
    best_success: float | None = None
    horizon_regret: float | None = None
    optimum_success: float | None = None
    warning: str | None = None
    notes: tuple[str, ...] = ()
    parts: dict[Hashable, PartScore] | None = field(default=None, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain Python types, with each mistake and each part as a dict."""
        mistakes = [
            vars(one) | {"actions": list(one.actions), "better_actions": list(one.better_actions)}
            for one in self.mistakes
        ]
        parts = None if self.parts is None else [part._asdict() for part in self.parts.values()]
        return vars(self) | {"mistakes": mistakes, "notes": list(self.notes), "parts": parts}

    def __str__(self) -> str:
        warning = [] if self.warning is None else [f"Warning: {self.warning}."]
        notes = [f"Note: {note}" for note in self.notes]
        figures = *self._discounted_lines(), *self._limit_lines(), *self._part_lines(), *self._mistake_lines()
        return "\n".join([*figures, *warning, *notes])

    def __repr__(self) -> str:
        return str(self)

    @property
    def _is_endless(self) -> bool:
        return isinf(self.value) and self.value == self.optimal_value

    def _discounted_lines(self) -> Iterator[str]:
        discount = f"discounted by gamma {self.gamma:.12g}" if self.gamma < 1 else "not discounted: gamma 1"
        scope = "no time limit"
        if self._is_endless:
            scope = "per step in the long run" if self.horizon is None else f"within {self.horizon} steps"
        yield f"Regret {self.regret:.6g} ({discount}, {scope}; error at most {self.error_bound:.1e})"
        yield _row("value", f"{self.value:.6g}", f"optimal {self.optimal_value:.6g}")
        if self.normalized is not None:
            shown = min(self.normalized, 0.9999) if self.regret else self.normalized  # never rounded up to 1
            yield _row("normalized", f"{shown:.4g}", "0 is uniformly random, 1 is optimal")

    def _limit_lines(self) -> Iterator[str]:
        if self.horizon is None:
            return
        yield f"Within the time limit of {self.horizon} steps, undiscounted"
        yield _row("expected return", f"{self.expected_return:.6g}", f"best possible {self.best_return:.6g}")
        if self.success is not None:
            yield _row("success", f"{self.success:.2%}", f"best possible {self.best_success:.2%}")
            yield _row("failure", f"{self.failure:.2%}")
        if self.timeout is not None:
            yield _row("timeout", f"{self.timeout:.2%}")
        yield _row("expected length", f"{self.expected_length:.6g}")
        if self.optimum_success is not None and f"{self.optimum_success:.2%}" != f"{self.best_success:.2%}":
            optimum = "discounted optimum" if self.gamma < 1 else "optimum with no time limit"
            yield f"  The {optimum} need not be the policy that wins most often."

    def _part_lines(self) -> Iterator[str]:
        parts = list((self.parts or {}).values())
        if len(parts) < 2:
            return
        yield f"Over the {len(parts):,} maps or seeds, one by one"
        yield _row("", "least", f"{'median':<13}greatest")
        for name, form in ("regret", ".6g"), ("expected_return", ".6g"), ("success", ".2%"):
            if getattr(self, name) is not None:
                figures = [getattr(part, name) for part in parts]
                least, middle, most = (format(pick(figures), form) for pick in (min, median, max))
                yield _row(name.replace("_", " "), least, f"{middle:<13}{most}")
        worst = sorted((part for part in parts if part.regret), key=lambda part: -part.regret)[:_PARTS_SHOWN]
        if worst:
            yield "  Worst: " + ", ".join(f"{part.label} (regret {part.regret:.4g})" for part in worst)

    def _mistake_lines(self) -> Iterator[str]:
        count = len(self.mistakes)
        if not count:
            lasting = (
                " that cost anything in the long run" if self._is_endless and self.horizon is None else ""
            )
            yield f"No mistakes{lasting} in the states that the agent visits"
            return
        shown = f" ({_MISTAKES_SHOWN} of {count:,})" if count > _MISTAKES_SHOWN else ""
        yield f"Costliest mistakes{shown}, with their shares of the regret"
        for mistake in self.mistakes[:_MISTAKES_SHOWN]:
            yield f"  {mistake.regret:<11.4g}{mistake.description}"


def _row(label: str, figure: str, remark: str = "") -> str:
    return f"  {label:<17}{figure:<13}{remark}".rstrip()
