"""Finished runs on disk: one file each, named after all that the run depends on.

So a folder can serve any number of experiments, and none can overwrite or pick up another's runs.
"""

import os
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from gridmdp_envs.files import replacing
from planners.learners.curves import Run
from planners.learners.experiments.fingerprint import fingerprint

FORMAT_VERSION = 1


class Store:
    """The runs in `folder`; with none given, in a new temporary one."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self._temporary, self._release = folder is None, version("gridmdp")
        self.folder = Path(
            tempfile.mkdtemp(prefix="gridmdp-runs-") if folder is None else folder
        ).expanduser()
        if self.folder.is_file():
            raise ValueError(
                f"folder={str(folder)!r} is a file, but must name a folder for the finished runs"
            )
        self.folder.mkdir(parents=True, exist_ok=True)

    def get(self, settings: str, seed: int) -> Run | None:
        """The run with these settings and seed, if it has been finished."""
        path = self._path(settings, seed)
        if not path.exists():
            return None
        try:
            with path.open("rb") as file, np.load(file) as saved:
                if saved["format_version"] != FORMAT_VERSION:
                    raise ValueError(f"its format version is {saved['format_version']}, not {FORMAT_VERSION}")
                return Run(*(saved[field] for field in Run._fields))
        except (ValueError, KeyError, EOFError, BadZipFile, ZlibError) as error:
            raise ValueError(f"cannot read the run {path} ({error}): delete it to run it again") from None

    def put(self, settings: str, seed: int, run: Run) -> None:
        """Keep a finished run."""
        with replacing(self._path(settings, seed)) as scratch:
            np.savez_compressed(scratch, format_version=FORMAT_VERSION, settings=settings, **run._asdict())

    def discard_if_temporary(self) -> None:
        """Remove the folder, unless the user named it."""
        if self._temporary:
            shutil.rmtree(self.folder)

    def _path(self, settings: str, seed: int) -> Path:
        return self.folder / f"{fingerprint(settings, self._release)}-seed{seed}.npz"
