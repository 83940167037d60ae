"""A kernel is loaded from disk only if the very same code was compiled, in the same way."""

import importlib
import shutil
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

FILES = {
    "toy_constants": "RATE = 2\nSHIFT = 0\nUNUSED = 1\n",
    "toy_pairs": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    a: int\n    b: int\n",
    "toy_helpers": """
from planners.kernels.jit import inlined, kernel
from toy_constants import RATE
@inlined
def scaled(x): return RATE * x
@kernel
def listed(x) -> list: return [x + 0]
""",
    "toy": """
import toy_constants
from planners.kernels.jit import kernel
from toy_helpers import listed, scaled
@kernel
def total(pair) -> int: return scaled(pair.a) + listed(pair.b)[0] + toy_constants.SHIFT
@kernel
def third(array) -> float: return array[2]
""",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path


def fresh():
    for name in FILES:
        sys.modules.pop(name, None)
    return importlib.import_module("toy")


def run():
    """The result in a fresh import, and whether it came from disk."""
    total = fresh().total
    return total(importlib.import_module("toy_pairs").Pair(10, 1)), bool(total.stats.cache_hits)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_an_edit_to_what_a_kernel_does_not_use_keeps_it(folder):
    assert run() == (21, False)
    edit(folder / "toy_constants.py", "UNUSED = 1", "UNUSED = 5")
    assert run() == (21, True)


@pytest.mark.parametrize(
    ("name", "old", "new", "result"),
    [
        ("toy_constants", "RATE = 2", "RATE = 3", 31),
        ("toy_constants", "SHIFT = 0", "SHIFT = 4", 25),
        ("toy_helpers", "RATE * x", "RATE + x", 13),
        ("toy_helpers", "x + 0", "x + 7", 28),
        ("toy_pairs", "a: int\n    b: int", "b: int\n    a: int", 12),
    ],
)
def test_an_edit_in_another_file_recompiles(folder, name, old, new, result):
    assert run() == (21, False)
    files = sorted(folder.rglob("*.nbc"))
    edit(folder / f"{name}.py", old, new)
    assert [run(), run()] == [(result, False), (result, True)]
    assert sorted(folder.rglob("*.nbc")) == files


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-99], lambda b: b[:500] + bytes(len(b) - 500)]
)
def test_a_damaged_file_is_replaced(folder, damage):
    run()
    for path in folder.rglob("*.nbc"):
        path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [(21, False), (21, True)]


def test_a_full_disk_leaves_nothing_behind(folder, monkeypatch):
    def fill_up(path, _):
        path.touch()
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert run() == (21, False)
    assert not [path for path in (folder / "cache").rglob("*") if path.is_file()]


def test_a_folder_that_vanishes_does_no_harm(folder):
    third = fresh().third
    assert third(np.arange(3.0)) == 2
    shutil.rmtree(folder / "cache")
    assert third(np.arange(3)) == 2


def test_a_build_with_bounds_checks_is_kept_apart(folder, monkeypatch):
    short = np.arange(3.0)[:2]
    for _ in range(2):
        monkeypatch.setattr(numba.config, "BOUNDSCHECK", 0)
        assert fresh().third(short) == 2
        monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
        with pytest.raises(IndexError):
            fresh().third(short)
