"""`Source`: what each family of environments tells the adapter."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from gridmdp_envs.model import MDP
from gridmdp_envs.rendering import Board
from gridmdp_envs.rendering.colours import Pixels
from gridmdp_envs.world import Painter, World


class Twin(Protocol):
    """A private copy of an environment that has pictures of its own. It speaks in the model's numbers."""

    def reset(self, seed: int) -> int:
        """Start the episode that follows `reset(seed=seed)`, and return its state."""

    def step(self, action: int) -> tuple[int, float, bool]:
        """The next state, the reward, and whether the episode has ended."""

    def frame(self) -> Pixels | None:
        """The environment's own picture, if it draws one."""

    def text(self) -> str | None:
        """The environment's own text, where that says more than our map would."""


class Visit(NamedTuple):
    """A private copy of each layer, put into `state`, and what the outermost shows there."""

    state: int
    layers: Sequence[Any]
    observation: Any


class Source(ABC):
    """The model of an environment without the outer wrappers that keep its dynamics. It never changes that
    environment, which its methods take as `layers`, outermost first.

    Attributes:
        mdp: The model, with the environment's own discount or else with 1.
        shows_numbers: Whether each observation is the number of its state.
        shows_all: Whether the observations are known to depend on the state alone, and to tell the states
            apart.
        time_limit: A limit that the environment keeps by itself.
        world, board, painter: Our own environment's world; the map; what draws the environment's own
            pictures.
        notes: What a report must say about the meaning of its figures, in full sentences.
    """

    mdp: MDP
    shows_numbers = shows_all = False
    time_limit: int | None = None
    world: World | None = None
    board: Board | None = None
    painter: Painter | None = None
    notes: tuple[str, ...] = ()

    @abstractmethod
    def visit(self, layers: Sequence[Any], states: Sequence[int], thorough: bool) -> Iterator[Visit]:
        """Go through `states`; if `thorough`, through every way of being in each of them."""

    @abstractmethod
    def locate(self, layers: Sequence[Any]) -> Any:
        """The state that the environment is in."""

    @abstractmethod
    def describes(self, layers: Sequence[Any]) -> bool:
        """Whether an environment is known to be, or to be still, the one that this model was read from."""

    def twin(self, layers: Sequence[Any]) -> Twin | None:
        """A copy whose seeded episodes are the environment's own, if there can be one."""
        return None


def same_problem(one: MDP, other: MDP) -> bool:
    """Whether two models have the same table and start."""
    pairs: Any = zip((*one.outcomes, one.initial), (*other.outcomes, other.initial), strict=True)
    return one is other or all(a.shape == b.shape and (a == b).all() for a, b in pairs)
