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
    scoring,
    solving,
    tabulation,
    textbook,
)
from benchmarks.tables import paragraph
from benchmarks.timing import EPSILON, Settings
from gridmdp_envs.files import replacing

FORMAT_VERSION = 1
SECTIONS = {
    "grids": solving.grids,
    "sizes": solving.sizes,
    "operations": solving.operations,
    "acyclic": solving.nearly_acyclic,
    "gamma-1": solving.undiscounted,
    "shortest-paths": solving.shortest_paths,
    "other-models": solving.other_models,
    "awkward": awkward.awkward,
    "growth": growth.growth,
    "textbook": textbook.sweeps,
    "evaluation": textbook.linear_systems,
    "score": scoring.beside_rollouts,
    "score-large": scoring.beside_solve,
    "environments": environments.environments,
    "families": families.families,
    "tabulation": tabulation.tabulation,
    "train": learning.training,
    "exploration": exploration.exploration,
    "research": research.research,
    "memory": processes.memory,
    "start-up": processes.start_up,
    "minigrid-ids": tabulation.minigrid_ids,
}
_DEFAULT = [name for name in SECTIONS if name != "minigrid-ids"]  # a survey, and a slow one

_COMMANDS = """\
```sh
make bench ARGS=--quick             # a tenth of the states
make bench ARGS="grids --seed 3"    # one section, on other models; --help lists the sections
make -s bench ARGS="--seed {seed} --plot docs/gallery/time_against_size.png" > docs/performance.md
```"""


def parse_arguments() -> argparse.Namespace:
    """The command line, checked before anything is run."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        metavar="SECTION",
        help=f"{' '.join(_DEFAULT)}; and only if named, minigrid-ids",
    )
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--quick", dest="scale", action="store_const", const=0.1, help="a tenth of the states")
    size.add_argument(
        "--smoke", dest="scale", action="store_const", const=0.005, help="tiny, to test the code"
    )
    parser.add_argument("--all-peers", action="store_true", help="every peer on the large grids too (slow)")
    parser.add_argument("--seed", type=int, default=0, help="of the models (default: %(default)s)")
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


def _introduction(settings: Settings, about: dict[str, str]) -> str:
    method = [
        "A ratio is the fastest peer's time over ours, on the same model, at the same accuracy, in the same"
        " run, so above 1x we are the faster. Ratios vary from run to run and from seed to seed.",
        f"Epsilon is {EPSILON:g}, and the models are those of seed {settings.seed}. Both sides are warm and"
        " may use every core, the peers' iteration caps are lifted, and the answers are checked against each"
        " other. A short job is the best of a few runs. The time of `solve` runs from an `MDP` never solved"
        " before to a certified `Solution`. Converting a model for a peer is outside the peer's time.",
        f"Hardware: {about['hardware']}. Versions: {about['versions']}.",
        "The last command below writes this page. Storm is under the GPL and is used only here."
        " bettermdptools needs NumPy 1, so it gets a virtual environment of its own.",
    ]
    if settings.scale != 1:
        method.insert(0, f"**In this run, models have {settings.scale:.1%} of the states in their names.**")
    return "\n\n".join(["# Performance", *map(paragraph, method), _COMMANDS.format(seed=settings.seed)])


def main() -> None:
    """Run the chosen sections. Each is printed and saved as it ends, so a later failure loses nothing."""
    arguments = parse_arguments()
    settings, about = Settings(arguments.seed, arguments.scale, arguments.all_peers), machine.describe()
    print(_introduction(settings, about), end="\n\n")
    tables = {}
    for name in arguments.sections or _DEFAULT:
        print(f"running {name} ...", file=sys.stderr)
        table = SECTIONS[name](settings)
        print(table.markdown(), flush=True)
        tables[name] = asdict(table)
        if name == "sizes":
            save_time_against_size(table, arguments.plot)
            print(f"![Time against size](gallery/{arguments.plot.name})\n")
            print(f"saved {arguments.plot}", file=sys.stderr)
        if arguments.out:
            results = {"format_version": FORMAT_VERSION, **about, **asdict(settings), "sections": tables}
            with replacing(arguments.out) as temporary:
                temporary.write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
