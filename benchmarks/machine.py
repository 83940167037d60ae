"""The hardware and the versions behind a run."""

import os
import platform
from importlib.metadata import version

from llvmlite.binding import get_host_cpu_name

from benchmarks.peers import bettermdptools

_PACKAGES = (
    "gridmdp",
    "numpy",
    "scipy",
    "numba",
    "gymnasium",
    "quantecon",
    "stormpy",
    "mdpsolver",
    "envpool",
)


def describe() -> dict[str, str]:
    """One line on the hardware and one on the software."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    versions = [f"{package} {version(package)}" for package in _PACKAGES]
    return {
        "hardware": f"{os.cpu_count()} cores ({platform.machine()}, {get_host_cpu_name()}),"
        f" {memory / 2**30:.0f} GiB, {platform.system()}",
        "versions": ", ".join(
            [f"Python {platform.python_version()}", *versions, f"bettermdptools {bettermdptools.VERSION}"]
        ),
    }
