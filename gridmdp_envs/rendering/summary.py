"""An environment as a notebook displays it: its map, or without one the start of its table."""

import numpy as np

from gridmdp_envs.model import MDP
from gridmdp_envs.notebook import ROWS_SHOWN, html_table, png
from gridmdp_envs.rendering.episode import Episode
from gridmdp_envs.rendering.renderer import Renderer


def summary(mdp: MDP, renderer: Renderer, state: int | None) -> dict[str, str]:
    """By MIME type: the renderer's episode, or if it has none the map with the agent in `state`."""
    title = f"{mdp.n_states:,} states, {mdp.n_actions:,} actions, gamma {mdp.gamma:.12g}"
    if renderer.board is None:
        return {"text/html": _outcomes_table(mdp, title)}
    if renderer.episode.state is None:
        renderer.episode = Episode(state, title=title)
    return {"image/png": png(renderer.frame())}


def _outcomes_table(mdp: MDP, title: str) -> str:
    table, states, actions = mdp.outcomes, mdp.states, mdp.actions
    possible = np.flatnonzero(np.repeat(mdp.available & mdp.live[:, None], np.diff(table.offsets)))
    rows = []
    for outcome in possible[:ROWS_SHOWN]:
        state, action = divmod(int(table.offsets.searchsorted(outcome, "right")) - 1, mdp.n_actions)
        probability, next_state, reward, terminated = (column[outcome].item() for column in table[1:])
        names = states.words(states[state]), actions.words(actions[action])
        rows.append((*names, probability, states.words(states[next_state]), reward, terminated))
    header = "state", "action", "probability", "next_state", "reward", "terminated"
    return html_table(title, header, rows, len(possible))
