"""Time GridMDP beside its peers, cross-check every answer, and print the results as Markdown."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

from benchmarks import machine
from benchmarks.plot import save_time_against_size
from benchmarks.sections import (
    awkward,
    environments,
    exploration,
    families,
    growth,
    learning,
    processes,
    research,
    solving,
    tabulation,
    textbook,
)
from benchmarks.timing import EPSILON, Settings
from gridmdp_envs.files import replacing

FORMAT_VERSION = 1
SECTIONS = {
    "grids": solving.grids,
    "sizes": solving.sizes,
    "other-models": solving.other_models,
    "gamma-1": solving.undiscounted,
    "textbook": textbook.sweeps,
    "evaluation": textbook.linear_systems,
    "environments": environments.environments,
    "families": families.families,
    "train": learning.training,
    "exploration": exploration.exploration,
    "score": learning.scoring,
    "research": research.research,
    "memory": processes.memory,
    "start-up": processes.start_up,
    "growth": growth.growth,
    "awkward": awkward.awkward,
    "tabulation": tabulation.tabulation,
    "minigrid-ids": tabulation.minigrid_ids,
}


def parse_arguments() -> argparse.Namespace:
    """The command line, checked before anything is run."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"default: {' '.join(SECTIONS)}")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--quick", dest="scale", action="store_const", const=0.1, help="a tenth of the states")
    size.add_argument(
        "--smoke", dest="scale", action="store_const", const=0.005, help="tiny, to test the code"
    )
    parser.add_argument("--all-peers", action="store_true", help="on the million-state grids too (slow)")
    parser.add_argument("--seed", type=int, default=0, help="of the maps (default: %(default)s)")
    parser.add_argument("--out", type=Path, help="also save the results as JSON, in seconds and bytes")
    parser.add_argument(
        "--plot", type=Path, default=Path("time_against_size.png"), help="of `sizes` (default: %(default)s)"
    )
    parser.set_defaults(scale=1.0)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"no section {unknown[0]!r}: choose from {', '.join(SECTIONS)}")
    if arguments.seed < 0:
        parser.error("--seed must not be negative")
    for path in (arguments.out, arguments.plot):
        if path and not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent}")
    return arguments


def main() -> None:
    """Run the chosen sections. Each is printed and saved as it ends, so a later failure loses nothing."""
    arguments = parse_arguments()
    settings, about = Settings(arguments.seed, arguments.scale, arguments.all_peers), machine.describe()
    print(f"Hardware: {about['hardware']}.\n\nVersions: {about['versions']}.\n")
    print(
        f"Map seed {settings.seed}, epsilon {EPSILON:g}. Both sides are warm, and a short job is the best of"
        " a few runs. A ratio is the fastest peer's time over ours.\n"
    )
    if settings.scale != 1:
        print(
            f"**Models have {settings.scale:.1%} of the states in their names; targets are for full size.**\n"
        )

    tables = {}
    for name in arguments.sections or SECTIONS:
        print(f"running {name} ...", file=sys.stderr)
        table = SECTIONS[name](settings)
        print(table.markdown(), flush=True)
        tables[name] = asdict(table)
        if name == "sizes":
            save_time_against_size(table, arguments.plot)
            print(f"saved {arguments.plot}", file=sys.stderr)
        if arguments.out:
            results = {"format_version": FORMAT_VERSION, **about, **asdict(settings), "sections": tables}
            with replacing(arguments.out) as temporary:
                temporary.write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
