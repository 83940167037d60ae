"""Running code under every sequence of random choices."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NoReturn, Self, TypeVar

_Result = TypeVar("_Result")

MAX_BRANCHES = 200_000  # of one step or reset
_MOST_DRAWS = 500
_OUR_DOING = re.compile(r"\b(Draws|Forbidden|Undecided)\b|from dtype\('O'\)|loop of ufunc")  # in an error


class Unlistable(BaseException):
    """The draws cannot be listed. Not an `Exception`, so that the environment lets it through."""


class Forbidden:
    """Stands in for a generator whose draws cannot be followed. `{}` in the `cause` is the method's name."""

    def __init__(self, cause: str = "it draws from a generator") -> None:
        self._cause = cause

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else Unlistable(self._cause.format(name))

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Branching(Forbidden):
    """A random generator that takes every branch in turn, and tells how likely each was.

    Attributes:
        allowed: Whether anything may be drawn at present.
    """

    def __init__(self) -> None:
        super().__init__("it calls np_random.{}, whose results cannot be listed")
        self._choices: list[int] = []  # the branch taken at each draw so far, of so many `_counts`
        self._counts: list[int] = []
        self._depth, self._probability = 0, 1.0
        self.allowed = True

    def branches(self, run: Callable[[], _Result]) -> list[tuple[float, _Result]]:
        """Call `run` under every sequence of draws: the probability of each, and what it returned."""
        choices, counts, results = self._choices, self._counts, list[tuple[float, _Result]]()
        del choices[:], counts[:]
        covered = 0.0  # the share of the tree that is done, were all its branches alike
        while True:
            self._depth, self._probability = 0, 1.0
            try:
                result = run()
            except (TypeError, ValueError, AttributeError) as error:
                if _OUR_DOING.search(str(error)):
                    raise Unlistable(
                        "it hands a generator or its draw to code that cannot be followed"
                    ) from error
                raise
            results.append((self._probability, result))
            if not counts:
                return results
            covered += 1 / math.prod(counts)
            if len(results) > MAX_BRANCHES or (len(results) == 1000 and covered < 1e-6):
                raise Unlistable(f"its random draws can come out in over {MAX_BRANCHES:,} ways")
            while choices and choices[-1] + 1 == counts[-1]:
                del choices[-1], counts[-1]
            if not choices:
                return results
            choices[-1] += 1

    def pick(self, weights: Sequence[float]) -> int:
        """An index into `weights`, which need not sum to 1."""
        possible = [index for index, weight in enumerate(weights) if weight > 0]
        index = possible[self._branch(len(possible))]
        self._probability *= weights[index] / math.fsum(weights)
        return index

    def _pick_evenly(self, count: int) -> int:
        if count < 1:
            raise ValueError("there is nothing to draw from")
        self._probability /= count
        return self._branch(count)

    def _branch(self, count: int) -> int:
        if count == 1:
            return 0
        if not self.allowed:
            raise Unlistable("it draws a random number")
        if count > MAX_BRANCHES:
            raise Unlistable(f"it draws one of {count:,} values")
        if self._depth == len(self._choices):
            if self._depth == _MOST_DRAWS:
                raise Unlistable("it draws again and again until it likes the result, which has no end")
            self._choices.append(0)
            self._counts.append(count)
        self._depth += 1
        return self._choices[self._depth - 1]
