"""`gridmdp score`."""

import warnings
from pathlib import Path

from planners.app.cli import output
from planners.app.cli.messages import one_line
from planners.app.cli.options import Request
from planners.app.cli.problems import load
from planners.app.cli.progress import working
from planners.files import load_policy
from planners.scoring import score


def run(request: Request, path: Path, q: bool, as_json: bool) -> None:
    """Print the score of the policy in `path`."""
    problem = load(request)
    with working(f"Scoring {path}"), warnings.catch_warnings():
        if not as_json:
            warnings.simplefilter("ignore", UserWarning)  # the report has it
        result = score(problem.adapter, load_policy(path, problem.adapter, q=q), gamma=problem.mdp.gamma)
    if as_json:
        print(output.as_json(result.to_dict()))
    else:
        output.print_heading(problem.heading)
        print(*map(one_line, str(result).split("\n")), sep="\n")
