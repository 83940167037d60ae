"""Finished runs on disk, one file each. No file is ever replaced.

The runs of one learner on one problem make a series, whose files differ only in the seed. A built-in
learner's series is named after all that it depends on. Nothing can tell whether the user's code still does
what it did, so each call starts a new series of theirs unless it is told to resume the last.
"""

import os
import re
import shutil
import tempfile
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from gridmdp_envs.files import replacing
from gridmdp_envs.model.arrays import Floats
from planners.learners.curves import Curves, Trial, joined
from planners.learners.experiments.arrays import digest, opened
from planners.learners.experiments.tables import Pair
from planners.learners.task import Budget

FORMAT_VERSION = 2
_FILE_NAME = re.compile(r"(?P<series>[0-9a-f]{16}(-(?P<attempt>\d+))?)-seed(?P<seed>\d+)\.npz")
_VERSION_1 = re.compile(r"(?:learner=)?(\S+) .*\bsteps=(\d+) checkpoints=(\d+) (model=\w+).*")


@dataclass(frozen=True)
class Series:
    """The runs of one learner on one problem. `stem` is the path of their files, up to the seed."""

    stem: Path
    pair: Pair
    settings: str

    def get(self, seed: int) -> Trial | None:
        """The run with this seed, if it has been finished."""
        return _read(self._path(seed))[1] if self._path(seed).exists() else None

    def put(self, seed: int, run: Trial) -> None:
        """Keep a finished run, unless another process has finished the same one first."""
        if not self._path(seed).exists():
            about = {"problem": self.pair[0], "learner": self.pair[1], "settings": self.settings}
            fields: dict[str, Any] = about | {"release": version("gridmdp")} | run._asdict()
            with replacing(self._path(seed)) as scratch:
                np.savez_compressed(scratch, format_version=FORMAT_VERSION, **fields)

    def joined(self, runs: dict[int, Trial]) -> tuple[Curves, Floats]:
        """The curves and the final policies of `runs`, which are by seed."""
        fields, policies = joined(list(runs.values()))
        return Curves(self.pair[1], self.settings, np.array(list(runs)), **fields), policies

    def _path(self, seed: int) -> Path:
        return Path(f"{self.stem}-seed{seed}.npz")


class Store:
    """The runs in `folder`; with none given, in a new temporary one."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self._temporary = folder is None
        folder = tempfile.mkdtemp(prefix="gridmdp-runs-") if folder is None else folder
        self.folder = Path(folder).expanduser()
        if self.folder.is_file():
            raise ValueError(
                f"folder={str(folder)!r} is a file, but must name a folder for the finished runs"
            )
        self.folder.mkdir(parents=True, exist_ok=True)

    def series(self, pair: Pair, settings: str, is_built_in: bool, resume: bool) -> Series:
        """A built-in learner's one series; or a new one of the user's, or with `resume` the last."""
        if is_built_in:  # another release may learn or score differently
            return Series(self.folder / digest(settings, version("gridmdp")), pair, settings)
        key = digest(pair, settings, version("gridmdp"))
        numbers = (re.match(rf"{key}-(\d+)", path.name) for path in self.folder.iterdir())
        attempt = max((int(number[1]) for number in numbers if number), default=0)
        claimed = resume and attempt > 0
        while not claimed:
            attempt += 1
            # Marked now, or a series killed before its first run ended would be resumed as the one before.
            with suppress(FileExistsError):
                (self.folder / f"{key}-{attempt}.started").touch(exist_ok=False)
                claimed = True
        return Series(self.folder / f"{key}-{attempt}", pair, settings)

    def discard_if_temporary(self) -> None:
        """Remove the folder, unless the user named it."""
        if self._temporary:
            shutil.rmtree(self.folder)


def read_folder(folder: Path) -> tuple[dict[Pair, Curves], dict[Pair, Floats]]:
    """The curves and final policies of every series, by any release. A name used again gets `#2`, `#3`."""
    names = [name for path in folder.iterdir() if (name := _FILE_NAME.fullmatch(path.name))]
    if not names:
        raise ValueError(f"{folder}: this folder holds no runs of an experiment")
    found: dict[str, tuple[Series, dict[int, Trial]]] = {}
    versions = set()
    names.sort(key=lambda name: (int(name["attempt"] or 0), name["series"], int(name["seed"])))
    for name in names:
        series, run, format_version = _read(folder / name[0])
        found.setdefault(name["series"], (series, {}))[1][int(name["seed"])] = run
        versions.add(format_version)
    if 1 in versions:
        warnings.warn(
            f"{folder} holds runs of gridmdp 0.1.0, which could record a wrong regret on models of 50 states"
            " or more and beside a huge reward: check their policies with `score`",
            stacklevel=3,
        )
    curves: dict[Pair, Curves] = {}
    policies = {}
    for series, runs in found.values():
        problem, learner = pair = series.pair
        copy = 1
        while pair in curves:
            copy += 1
            pair = problem, f"{learner} #{copy}"
        curves[pair], policies[pair] = replace(series, pair=pair).joined(runs)
    return curves, policies


def _read(path: Path) -> tuple[Series, Trial, int]:
    with opened(path, "delete it to run it again") as saved:
        format_version, settings = int(saved["format_version"]), str(saved["settings"])
        if format_version == FORMAT_VERSION:
            pair, fields = (str(saved["problem"]), str(saved["learner"])), dict(saved)
        elif format_version == 1 and (words := _VERSION_1.fullmatch(settings)):  # it kept no names
            pair, steps = (words[4], words[1]), Budget.of(int(words[2]), None, int(words[3])).checkpoints
            fields = {"steps": steps, "cumulative_regret": steps * np.nan, "returns": [], "lengths": []}
            fields |= saved
        else:
            raise ValueError(f"its format version is {format_version}; this release reads 1 and 2")
        run = Trial(*(fields[name] for name in Trial._fields))
    return Series(path.with_name(path.name.rpartition("-seed")[0]), pair, settings), run, format_version
