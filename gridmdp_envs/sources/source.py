"""What the adapter asks of each family of environments, and the `Source` that answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from gridmdp_envs.env import GridMDPEnv
from gridmdp_envs.model import MDP
from gridmdp_envs.observations import view_of
from gridmdp_envs.rendering import Board
from gridmdp_envs.sources.painters import Twin
from gridmdp_envs.world import Painter, World


@dataclass(frozen=True)
class Options:
    """How to read an environment.

    Attributes:
        seeds, state, max_states: As `tabulate` takes them.
        initial: A start, for a `P` whose own cannot be worked out.
        whole: Whether what the observation wrappers remember or draw is part of the state, even
            where a `P` leaves it out.
    """

    seeds: Sequence[int] | None = None
    state: Callable[[Any], Hashable] | None = None
    max_states: int | None = None
    initial: Any = None
    whole: bool = False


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

    def twin(self, layers: Sequence[Any]) -> Twin:
        """An environment to play on. This one samples the model, and has the painter's pictures."""
        env, painter = GridMDPEnv(World(self.mdp, view_of("state", self.mdp.n_states, None))), self.painter
        return Twin(env, lambda mode: painter and painter(env.s, mode))


def same_problem(one: MDP, other: MDP) -> bool:
    """Whether two models have the same table and start."""
    pairs: Any = zip((*one.outcomes, one.initial), (*other.outcomes, other.initial), strict=True)
    return one is other or all(a.shape == b.shape and (a == b).all() for a, b in pairs)
