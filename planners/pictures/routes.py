"""Routes, a policy's likeliest or a user's own; and a problem's arrays as text."""

import reprlib
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Bools, Floats
from gridmdp_envs.model.places import Carrying
from gridmdp_envs.notebook import Text
from gridmdp_envs.rendering import Board, Layers
from gridmdp_envs.rendering.text import arrow, arrows, layer_sections, map_text, printable
from gridmdp_envs.sources.adapter import Adapter
from planners.pictures.overlays import player
from planners.pictures.stage import chosen_board
from planners.scoring.agents import Agent, marked
from planners.scoring.optimum import futility, warn_if_goal_unreachable
from planners.solvers.policies import Policy, as_probabilities
from planners.solvers.problem import Problem, adapt

RouteChoice: TypeAlias = bool | Iterable[int] | Iterable[tuple[int, int]] | None

_COST_OF_A_STEP = 1e-9  # so that of two certain routes the shorter wins
_MOST_PLANNED = 10_000_000  # steps times states, for the route of a policy by step


class Route(NamedTuple):
    """A way to draw.

    Attributes:
        places: Its cells, or without a map its states.
        actions: The action taken in each place, or on a map its move, if a policy made the route.
        misses_goal: Whether there is a goal, and the policy has no way to it.
    """

    places: list[int]
    actions: list[int] | None = None
    misses_goal: bool = False

    @property
    def title(self) -> str:
        """What the route is."""
        steps = f"{len(self.places) - 1} step{'s' * (len(self.places) != 2)}"
        if self.misses_goal:
            return f"This policy reaches no goal; its likeliest {steps}"
        return f"{'Route' if self.actions is None else 'Likeliest route'}, {steps}"


def route(
    problem: Problem, agent: Agent | None = None, *, gamma: float | None = None, batched: bool = False
) -> list[Hashable]:
    """The names of the states on an agent's likeliest way from the likeliest start to a goal, both included.

    With no such way, each step is the likeliest one, until the episode ends or comes round again.

    Args:
        problem: An environment or an `MDP`.
        agent: Anything that `score` takes; by default the optimal one, which is the best play within the
            time limit where the optimum is infinite. A policy by step is followed step by step, up to 10
            million steps times states.
        gamma: The discount of the optimal agent, in place of the problem's own.
        batched: As for `score`.

    Warns:
        UserWarning: If no goal can be reached, or if nothing pays.
    """
    portrait = player(problem, marked(agent, batched), gamma)
    mdp, policy = portrait.dynamics, portrait.behaviour
    if (steps := len(policy.plan)) * mdp.n_states > _MOST_PLANNED:
        raise ValueError(
            f"{steps:,} steps times {mdp.n_states:,} states are over the limit of {_MOST_PLANNED:,}"
            " for the route of a policy by step"
        )
    warn_if_goal_unreachable(mdp, None)
    tables = [policy.at(step) for step in range(steps + 1)]
    return [mdp.states[state] for state in likeliest_route(mdp, tables, int(mdp.initial.argmax()))]


def chosen_route(
    adapter: Adapter, board: Board | None, choice: RouteChoice, table: Floats | None
) -> Route | None:
    """The route that `route=` lists, or for `True` the likeliest one of `table`. A futile task has none."""
    if not isinstance(choice, bool | np.bool_ | None):
        return Route(places) if (places := _listed_places(adapter, choice)) else None
    if choice and table is None:
        raise ValueError("route=True needs a policy; or list the route's cells")
    mdp = adapter.dynamics
    if not choice or table is None or futility(mdp):
        return None
    start = int(mdp.initial.argmax())
    if board is not None and board.map_seed is not None:
        on_the_map = board.chosen(board.map_seed, None).states_shown()
        start = int(on_the_map[mdp.initial[on_the_map].argmax()])
    states = likeliest_route(mdp, [table], start)
    misses_goal = mdp.goals is not None and bool(mdp.goals.any()) and not mdp.goals[states[-1]]
    places = states if board is None else board.cell_of(np.array(states)).tolist()
    actions = table[states].argmax(axis=1).tolist()
    return Route(places, actions if board is None else [*map(board.move_of, states, actions)], misses_goal)


def futility_note(mdp: MDP) -> str:
    """A sentence that says why the task is not worth solving, or else nothing."""
    reason = futility(mdp)
    return f"{reason[0].upper()}{reason[1:]}." if reason else ""


def likeliest_route(mdp: MDP, tables: Sequence[Floats], start: int) -> list[int]:
    """The states of the likeliest way from `start` to a goal. `tables` has probabilities for each step,
    and the last of them holds from then on.

    With no such way, each step is the likeliest one, until the episode ends or comes round again.
    """
    chain = _step_costs(mdp, tables)
    nodes = _way_to_goal(chain, start, mdp.goals) or _likeliest_steps(chain, start)
    states = [node % mdp.n_states for node in nodes]
    return states[:-1] if states[-1] == states[-2] else states


def _step_costs(mdp: MDP, tables: Sequence[Floats]) -> csr_array:
    """-log p between copies of the states: one for each table, and a last one to which endings lead."""
    outcomes, rows, size, last = mdp.outcomes, mdp.outcomes.rows(), mdp.n_states, len(tables)
    edges = []
    for step, table in enumerate(tables):
        weights = outcomes.probability * table.ravel()[rows]
        taken = weights.nonzero()[0]
        copy = np.where(outcomes.terminated[taken], last, min(step + 1, last - 1))
        sources, targets = rows[taken] // mdp.n_actions, outcomes.next_state[taken]
        edges.append((weights[taken], sources + size * step, targets + size * copy))
    weights, sources, targets = map(np.concatenate, zip(*edges, strict=True))
    chain = csr_array((weights, (sources, targets)), shape=(size * (last + 1),) * 2)
    chain.data = _COST_OF_A_STEP - np.log(np.minimum(chain.data, 1.0))
    return chain


def _way_to_goal(chain: csr_array, start: int, goals: Bools | None) -> list[int]:
    if goals is None:
        return []
    costs, previous = dijkstra(chain, indices=start, return_predecessors=True)
    costs = np.where(goals, costs[-len(goals) :], np.inf)
    if costs.min() == np.inf:
        return []
    nodes = [len(previous) - len(goals) + int(costs.argmin())]
    while nodes[-1] != start:
        nodes.append(int(previous[nodes[-1]]))
    return nodes[::-1]


def _likeliest_steps(chain: csr_array, start: int) -> list[int]:
    nodes, seen = [start], set()
    while nodes[-1] not in seen and (row := slice(*chain.indptr[nodes[-1] : nodes[-1] + 2])).stop > row.start:
        seen.add(nodes[-1])
        nodes.append(int(chain.indices[row][chain.data[row].argmin()]))
    return nodes


def _listed_places(adapter: Adapter, given: Any) -> list[int]:
    board, n_states = adapter.board, adapter.dynamics.n_states
    if not isinstance(given, Iterable):
        raise TypeError(f"route must be True, False or a list of cells or states, not {given!r}")
    places = []
    for index, item in enumerate(given):
        place = np.asarray(item)
        is_cell = board is not None and place.shape == (2,)
        limits = board.looks.shape if board is not None and is_cell else n_states
        is_number = place.dtype.kind in "iuf" and (is_cell or not place.ndim)
        if not (is_number and ((place >= 0) & (place < limits) & (place == np.floor(place))).all()):
            cells = (
                "" if board is None else " or a (row, column) on the {} x {} map".format(*board.looks.shape)
            )
            raise ValueError(
                f"route[{index}] is {reprlib.repr(item)}, not a state from 0 to {n_states - 1}{cells}"
            )
        if board is not None:
            place = place @ (board.width, 1) if is_cell else board.cell_of(int(place))
        places.append(int(place))
    return places


def as_text(
    problem: Problem,
    *,
    values: ArrayLike | None = None,
    policy: Policy | None = None,
    route: RouteChoice = False,
    map_seed: int | None = None,
    carrying: Carrying = (),
) -> str:
    """Titled grids of the values, the policy and a route; with none of them, the map.

    Args:
        problem: An environment or an `MDP`. One with no map gets a line for each live state.
        values: `(S,)`, or shaped like the map.
        policy: Actions, probabilities or a planner's result.
        route: As for `plot_map`.
        map_seed: One map of a family, by default the first.
        carrying: An inventory, as for `plot_map`; by default, nothing.
    """
    adapter = adapt(problem)
    mdp, board = adapter.dynamics, chosen_board(adapter, map_seed, carrying)
    table = None if policy is None else as_probabilities(mdp, policy)
    if board is None:
        sections = [_state_lines(mdp, values, table)]
    else:
        sections = layer_sections(board, Layers.on(board, values=values, policy=table))
    if way := chosen_route(adapter, board, route, table):
        sections.append(f"{way.title}\n{_route_text(mdp, board, way)}")
    elif isinstance(route, bool | np.bool_) and route:
        sections.append(futility_note(mdp))
    return Text("\n\n".join(sections) if sections or board is None else map_text(board))


def _route_text(mdp: MDP, board: Board | None, route: Route) -> str:
    if board is None:
        return "\n".join(printable(mdp.state_name(state)) for state in route.places)
    if route.actions is None:
        signs = [arrow(*move) for move in np.diff(np.divmod(route.places, board.width)).T]
    else:
        signs = np.take(arrows(board), route.actions).tolist()
    return map_text(board, zip(route.places[:-1], signs, strict=False))


def _state_lines(mdp: MDP, values: ArrayLike | None, table: Floats | None) -> str:
    states = np.flatnonzero(mdp.live).tolist()
    columns = [[printable(mdp.state_name(state)) for state in states]]
    if values is not None:
        numbers = np.asarray(values, float)
        if numbers.shape != (mdp.n_states,):
            raise ValueError(f"values must have shape ({mdp.n_states},), not {numbers.shape}")
        columns.append([f"{number: .6g}" for number in numbers[states]])
    if table is not None:
        likeliest = table >= table.max(axis=1, keepdims=True) * (1 - 1e-9)
        names = np.array([printable(mdp.action_name(action)) for action in range(mdp.n_actions)])
        columns.append([" or ".join(names[likeliest[state]]) for state in states])
    widths = [max(map(len, column), default=0) for column in columns]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*columns, strict=True))
