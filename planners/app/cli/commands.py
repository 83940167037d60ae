"""The commands and their arguments. Each imports its work when it runs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from planners.app.cli.options import Request, assignments, takes_problem
from planners.solvers.catalogue import PLANNERS

app = typer.Typer(
    help="Gridworlds that publish their model: solve them exactly, and score any policy against the optimum.",
    epilog="New here? Run: gridmdp demo",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_REFERENCE = Request("GridMDP-v0", {})

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Q = Annotated[bool, Option("--q", help="The file is a Q-table: take its greedy policy.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="The seed of the episode.")]
Epsilon = Annotated[
    float | None,
    Option(metavar="E", help="The most that the policy may lose. By default, 1e-8 of the largest value."),
]
Layers = Annotated[
    list[str] | None,
    Option("--layer", metavar="NAME", help="Also draw values, policy, visits or mistakes. Repeatable."),
]


def _names(texts: list[str] | None) -> list[str]:
    """Names given one by one or with commas, in any letter case and with either kind of dash."""
    names = (name.strip().lower().replace("-", "_") for text in texts or () for name in text.split(","))
    return list(dict.fromkeys(names))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"gridmdp {version('gridmdp')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(
    out: Annotated[
        Path | None, Option(metavar="F.gif", help="The GIF. By default, gridmdp-demo.gif.")
    ] = None,
) -> None:
    """Take a short tour: solve, score and save a GIF. It needs no display."""
    from planners.app.cli import demo

    demo.run(out)


@app.command("list")
def list_problems() -> None:
    """Show the suite, with sizes and what each problem probes."""
    from planners.app.cli import listing

    listing.run()


@app.command()
@takes_problem
def solve(
    request: Request,
    method: Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(PLANNERS)}.")] = "solve",
    epsilon: Epsilon = None,
    setting: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A keyword of the method, like k=5 or horizon=20. Repeatable."),
    ] = None,
    json: Json = False,
    out: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Save .npz, .csv, .json, .png, .pdf or .svg. Repeatable."),
    ] = None,
) -> None:
    """Find the optimal values and policy, with a proven error bound."""
    from planners.app.cli import solving

    name = ",".join(_names([method]))
    solving.run(request, name, epsilon, assignments("--setting", setting), json, out or [])


@app.command()
@takes_problem
def compare(
    request: Request,
    method: Annotated[
        list[str] | None, Option(metavar="NAME", help="A planner, as in solve. Repeatable; by default, all.")
    ] = None,
    epsilon: Epsilon = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="The time that each planner gets.")] = 10,
    json: Json = False,
) -> None:
    """Run the planners side by side: iterations, backups, time and bound."""
    from planners.app.cli import comparing

    comparing.run(request, _names(method), epsilon, timeout, json)


@app.command()
@takes_problem
def score(
    request: Request,
    policies: Annotated[
        list[str],
        Argument(metavar="POLICY_FILE...", help="Actions or probabilities: .txt, .csv, .json, .npy or .npz."),
    ],
    q: Q = False,
    json: Json = False,
    out: Annotated[Path | None, Option(metavar="F.csv", help="Save a row for each file.")] = None,
) -> None:
    """Score policies exactly: regret, success rate and costliest mistakes."""
    from planners.app.cli import scoring

    scoring.run(request, policies, q, json, out)


@app.command()
@takes_problem
def train(
    request: Request,
    learner: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="q_learning, sarsa, expected_sarsa, double_q, dyna_q, actor_critic, monte_carlo,"
            " sarsa_lambda, psrl or ucbvi. Repeatable. By default all, but the last two only on a small"
            " finite-horizon problem.",
        ),
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", min=1, help="Environment steps for each seed; by default 100,000.")
    ] = None,
    episodes: Annotated[int | None, Option(metavar="N", min=1, help="Episodes, in place of --steps.")] = None,
    seeds: Annotated[int, Option(metavar="N", min=1, help="How many seeds.")] = 10,
    checkpoints: Annotated[int, Option(metavar="N", min=1, help="How often the regret is computed.")] = 100,
    setting: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A setting of the learners, like explore=0.1. Repeatable."),
    ] = None,
    out: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="Save the curves as .csv, or plot them as .png, .pdf or .svg. Repeatable."
        ),
    ] = None,
    folder: Annotated[Path | None, Option(metavar="DIR", help="Keep finished runs here, and resume.")] = None,
    measure: Annotated[
        Literal["regret", "cumulative_regret", "reward", "episodes", "returns", "lengths"],
        Option(
            metavar="NAME",
            help="What to plot: regret, cumulative_regret, reward, episodes, returns or lengths.",
        ),
    ] = "regret",
) -> None:
    """Train baseline learners over many seeds, and report their exact regret."""
    from planners.app.cli import training

    budget = {"steps": steps, "episodes": episodes, "seeds": seeds, "checkpoints": checkpoints}
    training.run(
        request, _names(learner), assignments("--setting", setting), budget, out or [], folder, measure
    )


@app.command()
@takes_problem
def watch(
    request: Request,
    policy: Annotated[
        Path | None, Option(metavar="FILE", help="A policy, as in score. By default, the optimal one.")
    ] = None,
    q: Q = False,
    out: Annotated[Path | None, Option(metavar="F.gif", help="Save a GIF, and open no window.")] = None,
    terminal: Annotated[bool, Option("--terminal", help="Show text, as happens with no display.")] = False,
    layer: Layers = None,
    seed: Seed = 0,
    fps: Annotated[float | None, Option(metavar="F", help="Steps a second.")] = None,
) -> None:
    """Show an episode in a window, in the terminal or as a GIF."""
    from planners.app.cli import showing

    showing.watch(request, policy, q, out, terminal, _names(layer), seed, fps)


@app.command()
@takes_problem
def play(request: Request, layer: Layers = None, seed: Seed = 0) -> None:
    """Play with the arrow keys, and see the regret of each move."""
    from planners.app.cli import showing

    showing.play(request, _names(layer), seed)


@app.command()
@takes_problem
def explore(request: Request = _REFERENCE) -> None:
    """Step through value and policy iteration on a map that you edit."""
    from planners.app.cli import showing

    showing.explore(request)
