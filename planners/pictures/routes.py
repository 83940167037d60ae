"""A policy's likeliest route, and a problem's arrays as text."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from gridmdp_envs.model import MDP
from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.rendering import Layers
from gridmdp_envs.rendering.text import arrows, layer_sections, map_text
from planners.solvers.policies import Policy, as_probabilities
from planners.solvers.problem import Problem, adapt

_COST_OF_A_STEP = 1e-9  # so that of two certain routes the shorter wins


def likeliest_route(mdp: MDP, table: Floats) -> list[int]:
    """The states of the likeliest way from the likeliest start to a goal under the probabilities `table`.

    With no such way, each step is the likeliest one, until the episode ends or comes round again.
    """
    outcomes, start = mdp.outcomes, int(mdp.initial.argmax())
    weights = outcomes.probability * np.repeat(table.ravel(), np.diff(outcomes.offsets))
    bounds = outcomes.offsets[:: mdp.n_actions]
    chain = csr_array((weights, outcomes.next_state, bounds), shape=(mdp.n_states,) * 2, copy=True)
    chain.eliminate_zeros()
    chain.sum_duplicates()
    chain.data = _COST_OF_A_STEP - np.log(np.minimum(chain.data, 1.0))
    if mdp.goals is not None:
        costs, previous = dijkstra(chain, indices=start, return_predecessors=True)
        route = [int(np.where(mdp.goals, costs, np.inf).argmin())]
        if mdp.goals[route[0]] and costs[route[0]] < np.inf:
            while route[-1] != start:
                route.append(int(previous[route[-1]]))
            return route[::-1]
    seen: dict[int, None] = {}
    state = start
    while state not in seen:
        seen[state] = None
        row = slice(*chain.indptr[state : state + 2])
        state = int(chain.indices[row][chain.data[row].argmin()])
    return [*seen, state] if state != list(seen)[-1] else list(seen)


def as_text(
    problem: Problem, *, values: ArrayLike | None = None, policy: Policy | None = None, route: bool = False
) -> str:
    """Titled grids of the values, the policy and, if asked, its likeliest route; with neither, the map.

    `policy` holds actions or probabilities. A problem with no map gets a line for each live state.
    """
    adapter = adapt(problem)
    mdp, board = adapter.dynamics, adapter.board
    table = None if policy is None else as_probabilities(mdp, policy)
    if route and table is None:
        raise ValueError("a route needs policy=")
    if board is None:
        return _state_lines(mdp, values, table)
    sections = layer_sections(board, Layers.on(board, values=values, policy=table))
    if route and table is not None:
        states = likeliest_route(mdp, table)
        signs = arrows(board)
        steps = [(board.cell_of(state), signs[table[state].argmax()]) for state in states[:-1]]
        sections.append(
            f"Likeliest route, {len(steps)} step{'s' * (len(steps) != 1)}\n{map_text(board, steps)}"
        )
    return "\n\n".join(sections) or map_text(board)


def _state_lines(mdp: MDP, values: ArrayLike | None, table: Floats | None) -> str:
    states = np.flatnonzero(mdp.live).tolist()
    columns = [[mdp.state_name(state) for state in states]]
    if values is not None:
        numbers = np.asarray(values, float)
        if numbers.shape != (mdp.n_states,):
            raise ValueError(f"values must have shape ({mdp.n_states},), not {numbers.shape}")
        columns.append([f"{number: .6g}" for number in numbers[states]])
    if table is not None:
        likeliest = table >= table.max(axis=1, keepdims=True) * (1 - 1e-9)
        columns.append(
            [" or ".join(map(mdp.action_name, np.flatnonzero(likeliest[s]).tolist())) for s in states]
        )
    widths = [max(map(len, column), default=0) for column in columns]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*columns, strict=True))
