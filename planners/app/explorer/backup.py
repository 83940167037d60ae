"""One cell's Bellman backup, worked out in numbers."""

from typing import NamedTuple

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats


class Line(NamedTuple):
    """One action: its name, its value, and the sum that gives the value."""

    action: str
    value: float
    working: str


def worked_backup(mdp: MDP, values: Floats, state: int) -> list[Line]:
    """Q(s, a) = sum of probability × (reward + gamma × next value), for each action."""
    lines = []
    for action, outcomes in mdp.P[state].items():
        total, terms = 0.0, []
        for probability, next_state, reward, terminated in outcomes:
            later = 0.0 if terminated or mdp.gamma == 0 else float(values[next_state])
            total += probability * (reward + mdp.gamma * later)
            worth = "and ends" if terminated else f"+ {mdp.gamma:.12g} × {values[next_state] + 0.0:.4g}"
            terms.append(f"{probability:.3g} × ({reward + 0.0:.4g} {worth})")
        lines.append(Line(mdp.action_name(action), total, "  +  ".join(terms)))
    return lines
