"""`Results`: the curves of an experiment, as a mapping, a tidy table, a summary and a file."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Self

import numpy as np

from gridmdp_envs.model.arrays import Floats, frozen
from planners.learners.curves import Curves, mean_in_words
from planners.learners.experiments import tables
from planners.learners.experiments.store import read_folder
from planners.learners.experiments.tables import Pair, Table
from planners.learners.intervals import finite_interval, mean_interval

HEADINGS = ("95% interval", "median", "reward per step", "cumulative regret")
_SUMMARY = (
    *("problem", "learner", "seeds"),
    *("regret", "low", "high", "median", "reward_per_step", "cumulative_regret"),
    *("infinite_seeds", "finite_regret", "finite_low", "finite_high"),
)


class Results(Mapping[Pair, Curves]):
    """What `experiment` returns. `results[problem, learner]` is that pair's `Curves`; it prints a summary.

    With only one problem, the learner's name is enough, here and in `policies`.
    """

    def __init__(self, curves: Mapping[Pair, Curves], policies: Mapping[Pair, Floats] | None = None) -> None:
        self._curves = dict(curves)
        self._policies = {pair: frozen(tables) for pair, tables in (policies or {}).items()}

    @property
    def problems(self) -> tuple[str, ...]:
        """The names of the problems."""
        return tuple(dict.fromkeys(problem for problem, _ in self))

    @property
    def learners(self) -> tuple[str, ...]:
        """The names of the learners."""
        return tuple(dict.fromkeys(learner for _, learner in self))

    @property
    def table(self) -> Table:
        """Columns by name, with a row for each run and checkpoint: `pandas.DataFrame(results.table)`."""
        return tables.tidy(self)

    def policies(self, problem: str, learner: str | None = None) -> Floats:
        """`(seeds, S, A)`: the final policy of each seed, as probabilities that `score` takes.

        Policies that depend on the step are `(seeds, H, S, A)`, and `by_step` makes an agent of each.
        """
        pair = self._pair(problem if learner is None else (problem, learner))
        if pair not in self._policies:
            raise ValueError(
                f"these results hold the curves of {pair[1]!r} but not its policies. Those of results.csv are"
                " in the results.csv.npz saved with it; gridmdp 0.1.0 kept them only in a folder="
            )
        return self._policies[pair]

    def summary(self, confidence: float = 0.95) -> Table:
        """Columns by name, with a row for each problem and learner.

        `regret` is the mean at the last checkpoint, `low` and `high` its interval, and `median` the
        median. `reward_per_step` is what was earned while learning, and `cumulative_regret` the mean of
        what was lost; it is NaN if it was not recorded. `infinite_seeds` counts the final regrets that are
        infinite, and `finite_regret`, `finite_low` and `finite_high` are the figures of the other seeds.
        """
        rows = []
        for pair, curves in self.items():
            final = curves.regret[:, -1:]
            of_all = *np.ravel(mean_interval(final, confidence)), np.median(final), *_totals(curves)
            of_finite = np.ravel(finite_interval(final, confidence))
            rows.append((*pair, len(final), *of_all, np.isinf(final).sum(), *of_finite))
        return {name: np.array([row[i] for row in rows]) for i, name in enumerate(_SUMMARY)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as CSV with every digit, and the final policies and episodes to `path` + `".npz"`.

        The CSV file adds the columns `budget`, `arrays`, `settings` and `format_version`. A name that does
        not begin with a letter is put in single quotes, so that a spreadsheet keeps it as text.
        """
        tables.write(self, self._policies, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file of up to 2 GiB that `save` wrote, or all the runs in an experiment's `folder`.

        A spreadsheet may have sorted the rows, moved or added columns, and saved with another separator or
        a decimal comma. Without its `.npz` file, a CSV file opens with no policies, `returns` or `lengths`.
        In a folder, a second set of runs with the same names becomes `name #2`. Runs of release 0.1.0 open
        with a warning, since it could record a wrong regret.

        Raises:
            ValueError: For a missing or repeated row, mixed settings or an unreadable number, by its place.
        """
        place = Path(path).expanduser()
        return cls(*(read_folder(place) if place.is_dir() else tables.read(path)))

    def __getitem__(self, names: Pair | str) -> Curves:
        return self._curves[self._pair(names)]

    def _pair(self, names: Pair | str) -> Pair:
        pair = (self.problems[0], names) if isinstance(names, str) and len(self.problems) == 1 else names
        if isinstance(pair, str) or pair not in self._curves:
            raise KeyError(f"no results for {names!r}; the (problem, learner) pairs are {list(self)}")
        return pair

    def __iter__(self) -> Iterator[Pair]:
        return iter(self._curves)

    def __len__(self) -> int:
        return len(self._curves)

    def __eq__(self, other: object) -> bool:
        """Whether the curves and their settings are the same."""
        if not isinstance(other, Results) or set(self) != set(other):
            return False
        return all(
            np.array_equal(value, getattr(other[pair], name))
            for pair, curves in self.items()
            for name, value in vars(curves).items()
        )

    def __repr__(self) -> str:
        rows: list[tuple[str, ...]] = [("problem", "learner", "seeds", "final regret", *HEADINGS)]
        for pair, curves in self.items():
            rows.append((*map(_printable, pair), str(len(curves.seeds)), *summary_in_words(curves)))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def summary_in_words(curves: Curves) -> tuple[str, ...]:
    """The mean final regret, and the figures under `HEADINGS`."""
    final = curves.regret[:, -1:]
    _, low, high = np.ravel(finite_interval(final, 0.95))
    earned, lost = _totals(curves)
    return (
        mean_in_words(final),
        f"{low:.3g} to {high:.3g}" if (~np.isinf(final)).sum() > 1 else "-",
        f"{np.median(final):.3g}",
        f"{earned:.3g}",
        "-" if np.isnan(lost) else f"{lost:,.0f}" if lost >= 100 else f"{lost:.3g}",
    )


def _totals(curves: Curves) -> tuple[float, float]:
    """The reward per step, and the mean cumulative regret, which is NaN if it was not recorded."""
    lost = np.nan if curves.cumulative_regret is None else curves.cumulative_regret[:, -1].mean()
    return curves.reward[:, -1].mean() / curves.steps[..., -1].mean(), lost


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)
