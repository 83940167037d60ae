"""One episode of an agent: in a GIF, in a window, in a notebook or as text."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gridmdp_envs.model.numbers import whole_number
from gridmdp_envs.notebook import display, in_notebook
from planners.pictures.gifs import check_fps, write_gif
from planners.pictures.overlays import LayerChoice, player
from planners.pictures.player import Animation
from planners.pictures.stage import Stage
from planners.scoring.agents import Agent, marked
from planners.solvers.problem import Problem

_STEPS_WITHOUT_A_LIMIT, _MOST_STEPS = 200, 1_000_000
_MOST_FRAMES = 300
_SECONDS, _SLOWEST, _FASTEST = 12, 3, 25  # the default pace fits an episode into about that long


class _Rollout:
    """An episode that is played once to find its length, and again, from the same seed, to be shown."""

    def __init__(
        self,
        problem: Problem,
        agent: Agent | None,
        seed: int,
        layers: LayerChoice,
        max_steps: int | None,
        gamma: float | None,
    ) -> None:
        self._seed = whole_number("seed", seed, 0)
        limit = None if max_steps is None else whole_number("max_steps", max_steps, 1)
        if limit is not None and limit > _MOST_STEPS:
            raise ValueError(f"max_steps can be at most {_MOST_STEPS:,}, not {limit:,}")
        portrait = player(problem, agent, gamma)
        limit = limit or min(portrait.adapter.time_limit or _STEPS_WITHOUT_A_LIMIT, _MOST_STEPS)
        self.stage, self.actions = Stage(portrait.adapter, portrait.layers(layers)), []
        policy = portrait.behaviour
        rng = np.random.default_rng([self._seed, 1])  # apart from the environment's, which has this seed
        self.stage.reset(self._seed)
        self._ending = "out of time" if limit == portrait.adapter.time_limit else "cut off"
        for step in range(limit):
            state = self.stage.state
            row = (policy.plan[step] if step < len(policy.plan) else policy.table)[state]
            action = rng.choice(len(row), p=row) if row.ndim else row
            self.actions.append(int(action))
            if self.stage.step(int(action)):
                self._ending = ""
                break

    @property
    def stride(self) -> int:
        """The steps to a frame, where all frames are stored."""
        return -(-len(self.actions) // _MOST_FRAMES)

    def replay(self, every: int = 1) -> Iterator[Stage]:
        """The stage at the start, after every so many steps, and at the end."""
        self.stage.reset(self._seed)
        yield self.stage
        for step, action in enumerate(self.actions, start=1):
            self.stage.step(action)
            is_last = step == len(self.actions)
            self.stage.renderer.note = self._ending if is_last else ""
            if is_last or step % every == 0:
                yield self.stage

    def pace(self, fps: float | None, every: int = 1) -> float:
        """`fps` if it is given, or a rate that suits the episode's length."""
        fps = min(max(len(self.actions) / every / _SECONDS, _SLOWEST), _FASTEST) if fps is None else fps
        check_fps(fps)
        return fps


def save_gif(
    problem: Problem,
    agent: Agent | None,
    path: str | os.PathLike[str],
    *,
    seed: int = 0,
    layers: LayerChoice = (),
    fps: float | None = None,
    max_steps: int | None = None,
    gamma: float | None = None,
    batched: bool = False,
) -> Path:
    """Save one episode as a GIF, and return its path. Past 300 steps, a frame covers several.

    Another package's environment keeps its own pictures, unless there are layers to draw. A problem
    with neither pictures nor a map shows the name of each state.

    Args:
        problem: An environment, which needs no `render_mode` and is left as it is; or an `MDP`.
        agent: Anything that `score` takes, or `None` for the optimal agent. Where the optimum is
            infinite, that is the best play within the time limit.
        path: A `.gif` file, written whole or not at all.
        seed: The episode is the one that follows `reset(seed=seed)`.
        layers: Any of `"values"`, `"policy"`, `"visits"` and `"mistakes"`, worked out exactly for this
            agent; or a dict of your own arrays by those names.
        fps: From 0.01 to 50, as near as a GIF allows. By default a longer episode plays faster.
        max_steps: Where to cut the episode off, up to 1,000,000; by default at the time limit, or at 200.
        gamma: The discount, for a problem that has none and a layer or agent that needs one.
        batched: As for `score`.
    """
    rollout = _Rollout(problem, marked(agent, batched), seed, layers, max_steps, gamma)
    every = rollout.stride
    last, first = rollout.stage.frame(), next(rollout.replay()).frame()
    frames = (stage.frame() for stage in rollout.replay(every))
    return write_gif(path, frames, [first, last], rollout.pace(fps, every))


def animate(
    problem: Problem,
    agent: Agent | None = None,
    *,
    seed: int = 0,
    layers: LayerChoice = (),
    fps: float | None = None,
    max_steps: int | None = None,
    gamma: float | None = None,
    batched: bool = False,
) -> Animation:
    """One episode that plays in a notebook, with a slider. The arguments are `save_gif`'s.

    The player holds all of its frames, so it needs no kernel, and its `html` can go into any web page.
    """
    rollout = _Rollout(problem, marked(agent, batched), seed, layers, max_steps, gamma)
    frames = (stage.frame() for stage in rollout.replay(rollout.stride))
    return Animation(frames, rollout.pace(fps, rollout.stride), autoplay=True)


def watch(
    problem: Problem,
    agent: Agent | None = None,
    *,
    seed: int = 0,
    layers: LayerChoice = (),
    fps: float | None = None,
    max_steps: int | None = None,
    gamma: float | None = None,
    batched: bool = False,
) -> None:
    """Show one episode in a window, or in a notebook under the cell. The arguments are `save_gif`'s.

    Space pauses the window and goes on again. It closes on Esc or after the end.
    """
    agent = marked(agent, batched)
    if in_notebook():
        display(animate(problem, agent, seed=seed, layers=layers, fps=fps, max_steps=max_steps, gamma=gamma))
        return
    from gridmdp_envs.rendering.window import Window, require_display

    require_display()
    rollout = _Rollout(problem, agent, seed, layers, max_steps, gamma)
    window = Window("GridMDP: Space pauses, Esc closes", takes_keys=True)
    pause = 1 / rollout.pace(fps)
    try:
        for stage in rollout.replay():
            window.show(stage.frame())
            window.wait(pause)
            if window.dismissed:
                return
        window.wait(5 / (fps or _SLOWEST))
    finally:
        window.close()


def episode_text(
    problem: Problem,
    agent: Agent | None = None,
    *,
    seed: int = 0,
    layers: LayerChoice = (),
    max_steps: int | None = None,
    gamma: float | None = None,
    batched: bool = False,
) -> Iterator[str]:
    """One episode as a frame of text for each step, for a terminal. The arguments are `save_gif`'s."""
    rollout = _Rollout(problem, marked(agent, batched), seed, layers, max_steps, gamma)
    return (stage.text() for stage in rollout.replay())
