"""`gridmdp train`."""

from pathlib import Path
from typing import Any

import numpy as np

import planners
from gridmdp_envs.model import MDP
from planners.app.cli import output
from planners.app.cli.messages import complain
from planners.app.cli.options import Request
from planners.app.cli.problems import load
from planners.app.cli.progress import working
from planners.learners.curves import Measure
from planners.learners.experiments.results import HEADINGS, summary_in_words
from planners.learners.experiments.tables import arrays_path
from planners.learners.rule import Spec
from planners.learners.rules import RULES
from planners.learners.settings import Baseline
from planners.learners.task import episode_limit, spec_of
from planners.scoring.agents import uniform_table
from planners.scoring.flow import follow

_STEPS = 100_000
_QUICK_PLAN = 20_000  # action values, all of which a learner that plans works out after each episode


def run(
    request: Request,
    learners: list[str],
    settings: dict[str, Any],
    budget: dict[str, Any],
    outs: list[Path],
    folder: Path | None,
    measure: Measure,
) -> None:
    """Run the experiment, print its summary and save to each of `outs`. `budget` has keywords of it."""
    output.check_outputs(outs, (".csv", *output.PICTURES), request.files)
    if budget["episodes"] is None:
        if measure in ("returns", "lengths"):
            raise ValueError(f"--measure {measure} needs --episodes in place of --steps")
        budget = budget | {"steps": budget["steps"] or _STEPS}
    elif budget["steps"] is not None:
        raise ValueError("pass either --steps or --episodes, not both")
    problem = load(request)
    spec = spec_of(problem.mdp, episode_limit(problem.adapter))
    chosen = {name: (name, settings) for name in learners or _suitable(problem.mdp, spec, settings)}
    for name in chosen:
        Baseline(name, settings, spec, 1)  # refuses a bad name or setting at once
    problems, gamma = {problem.name: problem.adapter}, problem.mdp.gamma
    with working("Solving the problem and preparing the learners"):  # the bar cannot show this stage
        planners.experiment(problems, chosen, steps=1, seeds=1, gamma=gamma, progress=False)
    try:
        results = planners.experiment(problems, chosen, gamma=gamma, folder=folder, **budget)
    except KeyboardInterrupt as interruption:
        for how_to_resume in getattr(interruption, "__notes__", ()):
            complain(how_to_resume)
        raise
    for path in outs:
        if path.suffix.lower() == ".csv":
            results.save(path)
            output.note_saved(arrays_path(path))
        else:
            planners.save_plot(planners.plot_learning(results, measure=measure), path)
        output.note_saved(path)
    output.print_heading(problem.heading)
    unit = "steps" if budget["steps"] else "episodes"
    print(
        f"Exact regret of the greedy policy after {budget[unit]:,} {unit}, over {budget['seeds']:,} seeds\n"
    )
    rows = [(name, *summary_in_words(curves)) for (_, name), curves in results.items()]
    output.print_table({"learner": "<"} | dict.fromkeys(("mean", *HEADINGS), ">"), rows)
    if any(np.isinf(curves.regret[:, -1]).any() for curves in results.values()):
        print("\nAt gamma 1, a greedy policy that never ends can lose without limit. Try --gamma 0.99.")
        print("Each interval is that of the seeds whose regret is finite.")


def _suitable(mdp: MDP, spec: Spec, settings: dict[str, Any]) -> list[str]:
    """All learners; but those that plan only on a small finite-horizon problem, if they have `settings`."""
    is_small, steps = False, _QUICK_PLAN // mdp.R.size
    if spec.gamma == 1 and spec.time_limit is not None:
        _, in_play = follow(mdp, uniform_table(mdp), mdp.initial, steps, 1.0)
        is_small = spec.time_limit <= steps or not in_play.any()
    return [
        name
        for name, rule in RULES.items()
        if not rule.plans or (is_small and settings.keys() <= rule.defaults(spec).keys())
    ]
