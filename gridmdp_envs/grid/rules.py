"""How the agent moves on a map and what it is paid."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from gridmdp_envs.model.numbers import fraction, number, whole_number

Move: TypeAlias = tuple[int, int]

STAY = (0, 0)
_STRAIGHT = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
_DIAGONAL = {"up-left": (-1, -1), "up-right": (-1, 1), "down-left": (1, -1), "down-right": (1, 1)}
_MOVES = {
    4: _STRAIGHT,
    5: _STRAIGHT | {"stay": STAY},
    8: _STRAIGHT | _DIAGONAL,
    9: _STRAIGHT | {"stay": STAY} | _DIAGONAL,
}


@dataclass(frozen=True)
class Rules:
    """Everything about a gridworld but its map.

    Attributes:
        gamma: The discount.
        moves: 4, 5 (with stay), 8 (with diagonals) or 9 (with both).
        slip: The probability that a move goes another way than intended. Staying never slips.
        slip_to: `"sides"`, at right angles; or `"others"`, evenly in every other direction.
        step_reward: Paid on entering a cell that has no reward of its own.
        goal_reward, pit_reward: Paid in place of the step reward; `"step"` makes them equal to it.
        bump_reward: Paid for a move into a wall or edge. With `None`, a bump re-enters the cell.
        cost_weight: On terrain, a step onto height `h` costs `cost_weight * (0.1 + h)` more.
        octile: A diagonal counts as sqrt 2 steps, and cannot cut the corner of a wall.
    """

    gamma: float = 0.9
    moves: int = 4
    slip: float = 0.2
    slip_to: Literal["sides", "others"] = "sides"
    step_reward: float = 0.0
    goal_reward: float | Literal["step"] = 1.0
    pit_reward: float | Literal["step"] = -1.0
    bump_reward: float | Literal["step"] | None = None
    cost_weight: float = 0.0
    octile: bool = False

    def __post_init__(self) -> None:
        for name in ("gamma", "slip"):
            object.__setattr__(self, name, fraction(name, getattr(self, name)))
        for name in ("step_reward", "cost_weight"):
            object.__setattr__(self, name, number(name, getattr(self, name)))
        for name in ("goal_reward", "pit_reward", "bump_reward"):
            reward = getattr(self, name)
            if reward is not None and not (isinstance(reward, str) and reward == "step"):
                number(name, reward)
        if whole_number("moves", self.moves, 0) not in _MOVES:
            raise ValueError(f"moves must be 4, 5 (with stay), 8 (with diagonals) or 9, not {self.moves}")
        if self.slip_to not in ("sides", "others"):
            raise ValueError(f"slip_to must be 'sides' or 'others', not {self.slip_to!r}")
        if not isinstance(self.octile, bool):
            raise ValueError(f"octile must be True or False, not {self.octile!r}")

    @property
    def actions(self) -> dict[str, Move]:
        """Each action's name and its step in rows and columns, in order."""
        return _MOVES[self.moves]

    def amount(self, reward: float | Literal["step"]) -> float:
        """One of the rewards as a number."""
        return float(self.step_reward if reward == "step" else reward)

    def chances(self, action: int) -> list[tuple[int, float]]:
        """The moves that `action` can turn into, with their probabilities; the intended one first."""
        moves = list(self.actions.values())
        down, right = moves[action]
        if moves[action] == STAY:
            return [(action, 1.0)]
        others = [other for other, move in enumerate(moves) if other != action and move != STAY]
        if self.slip_to == "sides":
            others = [other for other in others if moves[other] in ((right, -down), (-right, down))]
        chances = [(action, 1 - self.slip), *((other, self.slip / len(others)) for other in others)]
        return [(move, chance) for move, chance in chances if chance > 0]
