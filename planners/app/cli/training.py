"""`gridmdp train`."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from planners.app.cli import output
from planners.app.cli.messages import complain
from planners.app.cli.options import Request
from planners.app.cli.problems import load
from planners.app.cli.progress import working
from planners.learners import experiment
from planners.learners.settings import LEARNERS, Baseline
from planners.learners.task import spec_of


class Budget(NamedTuple):
    """How much to train."""

    steps: int
    seeds: int
    checkpoints: int


def run(
    request: Request,
    learners: list[str],
    settings: dict[str, Any],
    budget: Budget,
    outs: list[Path],
    folder: Path | None,
) -> None:
    """Run the experiment, print its summary and save to each of `outs`."""
    output.check_outputs(outs, (".csv", *output.PICTURES), request.files)
    problem, chosen = load(request), {name: (name, settings) for name in learners or LEARNERS}
    for name in chosen:
        Baseline(name, settings, spec_of(problem.mdp, None), 1)  # refuses a bad name or setting at once
    problems, gamma = {problem.name: problem.adapter}, problem.mdp.gamma
    with working("Solving the problem and preparing the learners"):  # the bar cannot show this stage
        experiment(problems, chosen, steps=1, seeds=1, gamma=gamma, progress=False)
    try:
        results = experiment(problems, chosen, gamma=gamma, folder=folder, **budget._asdict())
    except KeyboardInterrupt as interruption:
        for how_to_resume in getattr(interruption, "__notes__", ()):
            complain(how_to_resume)
        raise
    for path in outs:
        if path.suffix.lower() == ".csv":
            results.save(path)
        else:
            from planners.pictures.plots import plot_learning, save_plot

            save_plot(plot_learning(results), path)
        output.note_saved(path)
    output.print_heading(problem.heading)
    print(f"Exact regret of the greedy policy after {budget.steps:,} steps, over {budget.seeds:,} seeds\n")
    summary = results.summary()
    columns = (summary[name] for name in ("learner", "regret", "low", "high", "median", "reward_per_step"))
    rows = [
        (str(name), mean, f"{low:.3g} to {high:.3g}" if budget.seeds > 1 else None, median, earned)
        for name, mean, low, high, median, earned in zip(*columns, strict=True)
    ]
    forms = {"learner": "<", "mean": ">.3g", "95% interval": ">", "median": ">.3g", "reward per step": ">.3g"}
    output.print_table(forms, rows)
    if np.isinf(summary["regret"]).any():
        print("\nAt gamma 1, a greedy policy that never ends can lose without limit. Try --gamma 0.99.")
