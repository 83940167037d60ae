"""Playing a problem by hand, with the regret of each move on show."""

import math
from collections.abc import Callable

import pygame

from gridmdp_envs.model.arrays import Floats
from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.rendering.window import Window, require_display
from planners.pictures.overlays import LayerChoice, Portrait
from planners.pictures.stage import Stage
from planners.scoring.optimum import action_gaps, futility, horizon_gaps, optimum
from planners.solvers.problem import Problem, adapt

_KEYS = {
    ("up", "north", "forward"): (pygame.K_UP, pygame.K_w, pygame.K_KP8),
    ("down", "south"): (pygame.K_DOWN, pygame.K_s, pygame.K_KP2),
    ("left", "west"): (pygame.K_LEFT, pygame.K_a, pygame.K_KP4),
    ("right", "east"): (pygame.K_RIGHT, pygame.K_d, pygame.K_KP6),
    ("up-left",): (pygame.K_q, pygame.K_KP7),
    ("up-right",): (pygame.K_e, pygame.K_KP9),
    ("down-left",): (pygame.K_z, pygame.K_KP1),
    ("down-right",): (pygame.K_c, pygame.K_KP3),
    ("stay", "pickup"): (pygame.K_SPACE, pygame.K_KP5),
    ("dropoff", "toggle"): (pygame.K_RETURN,),
}
_HINTS = {pygame.K_UP: "arrows", pygame.K_q: "Q E Z C", pygame.K_SPACE: "Space", pygame.K_RETURN: "Enter"}


class Game:
    """A player's episodes.

    Attributes:
        regret: This episode's sum of gamma^t (V*(s) - Q*(s, a)), which luck does not enter. Where
            V* is infinite, the values are those within the time limit, or with no limit the long run's.
        measure: What to call that regret.
        over: Whether the episode has ended or run out of time.
    """

    def __init__(self, problem: Problem, seed: int, layers: LayerChoice, gamma: float | None) -> None:
        adapter = adapt(problem)
        self._mdp, self._limit = adapter.mdp(gamma), adapter.time_limit
        self._next_seed, self._best = whole_number("seed", seed, 0), optimum(self._mdp)
        is_endless = math.isinf(self._best.start_value)
        self._gaps: Callable[[int, int], Floats]  # after so many steps, in a state
        if is_endless and self._limit:
            by_step = horizon_gaps(self._mdp, self._limit)
            self._gaps = lambda steps, state: by_step(steps, state)[0]
        else:
            by_state = action_gaps(self._mdp)
            self._gaps = lambda _, state: by_state[state]
        self.measure = "regret"
        if is_endless:
            self.measure = f"{self._limit}-step regret" if self._limit else "long-run regret"
        self.stage = Stage(adapter, Portrait(adapter, None, gamma).layers(layers))
        self._actions = {pygame.K_0 + action: action for action in range(min(self._mdp.n_actions, 10))}
        named = list(enumerate(self._mdp.action_names or ()))
        for names, keys in _KEYS.items():
            self._actions |= {key: action for action, name in named if name in names for key in keys}
        self.reset()

    def reset(self) -> None:
        """Start the next episode."""
        self.stage.reset(self._next_seed)
        self._next_seed += 1
        self.regret, self.over = 0.0, False
        keys = ", ".join(hint for key, hint in _HINTS.items() if key in self._actions) or "digits"
        self.stage.renderer.note = futility(self._mdp) or f"{keys} to act, R to reset, Esc to quit"

    def press(self, key: int) -> None:
        """Do what a key stands for, if anything."""
        action, state, renderer = self._actions.get(key), self.stage.state, self.stage.renderer
        if key == pygame.K_r:
            self.reset()
        elif action is None or self.over:
            return
        elif not self._mdp.available[state, action]:
            self._tell(f"{self._mdp.action_name(action)} is unavailable")
        else:
            steps = renderer.episode.steps
            gaps = self._gaps(steps, state)
            weight = self._mdp.gamma**steps
            loss = float(weight * gaps[action]) if weight else 0.0
            self.regret += loss
            ended = self.stage.step(action)
            self.over = ended or steps + 1 == self._limit
            if self.over:
                self._tell(f"{'' if ended else self._unplayed(steps + 1)}R plays again")
            elif gaps[action]:
                self._tell(f"+{loss:.3g}: {self._mdp.action_name(int(gaps.argmin()))} was better")
            else:
                self._tell(futility(self._mdp) or "a best move")

    def run(self) -> None:
        """Take keys in a window until Esc."""
        window = Window("GridMDP: play")
        try:
            window.show(self.stage.frame())
            while True:
                event = pygame.event.wait(100)  # wakes now and then, so that Ctrl-C is heard
                key = event.key if event.type == pygame.KEYDOWN else None
                if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or key == pygame.K_ESCAPE:
                    return
                if key is not None:
                    self.press(key)
                if key is not None or event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED):
                    window.show(self.stage.frame())
        finally:
            window.close()

    def _tell(self, verdict: str) -> None:
        self.stage.renderer.note = f"{self.measure} {self.regret:.3g}   {verdict}"

    def _unplayed(self, steps: int) -> str:
        """What no move's regret shows: without a discount, a player can dawdle for free until time is up."""
        value = float(self._best.values[self.stage.state])
        left = self._mdp.gamma**steps * value if 0 < value < math.inf else 0.0
        return f"out of time with {left:.3g} unwon, " if left else "out of time, "


def play(problem: Problem, *, seed: int = 0, layers: LayerChoice = (), gamma: float | None = None) -> float:
    """Play in a window until Esc, and return the last episode's regret.

    Arrows or W A S D move, Q E Z C move diagonally, Space stays or picks up, Enter drops off, a digit
    takes that action, and R resets. The regret is the sum of `gamma**t * (V*(s) - Q*(s, a))` over your
    moves. Where the optimum is infinite, it is measured against the best play within the time limit, or
    with no limit in the long run.

    Args:
        problem: An environment or an `MDP`.
        seed: The seed of the first episode. Each later one takes the next.
        layers: As for `save_gif`, of the optimal agent.
        gamma: The discount, in place of the problem's own.
    """
    require_display()
    game = Game(problem, seed, layers, gamma)
    game.run()
    return game.regret
