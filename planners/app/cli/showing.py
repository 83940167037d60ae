"""`gridmdp watch`, `play` and `explore`."""

import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.text import Text

import planners
from gridmdp_envs.rendering.text import around_the_agent
from gridmdp_envs.rendering.window import has_display, require_display
from planners.app.cli import output
from planners.app.cli.options import Request
from planners.app.cli.problems import Loaded, load
from planners.app.cli.progress import working
from planners.app.game import Game
from planners.files import load_policy
from planners.pictures import episodes
from planners.pictures.gifs import check_fps
from planners.pictures.overlays import Portrait
from planners.scoring.optimum import optimum

_TERMINAL_FPS = 6
_SAVE_A_GIF = "save a GIF with --out F.gif"


def watch(
    request: Request,
    policy: Path | None,
    q: bool,
    out: Path | None,
    terminal: bool,
    layer_names: list[str],
    seed: int,
    fps: float | None,
) -> None:
    """Show an episode: in `out`, or in a window if there is a display, or else as text."""
    if q and policy is None:
        raise ValueError("--q describes the file of --policy, and there is none")
    if out and terminal:
        raise ValueError("pass --out or --terminal, not both")
    if fps is not None:
        check_fps(fps)
    output.check_outputs([out] if out else [], (".gif",), request.files)
    problem = load(request)
    as_text = terminal or not (out or has_display())
    if as_text:
        _check_fits(problem)
    with working(f"Preparing an episode of {problem.name}"):
        agent = optimum(problem.mdp) if policy is None else load_policy(policy, problem.adapter, q=q)
        layers = Portrait(problem.adapter, agent, problem.mdp.gamma).layers(layer_names)
        if out:
            episodes.save_gif(problem.adapter, agent, out, seed=seed, layers=layers, fps=fps)
    if out:
        output.note_saved(out)
    elif as_text:
        _animate(
            episodes.episode_text(problem.adapter, agent, seed=seed, layers=layers), fps or _TERMINAL_FPS
        )
    else:
        episodes.watch(problem.adapter, agent, seed=seed, layers=layers, fps=fps)


def play(request: Request, layer_names: list[str], seed: int) -> None:
    """Open the game, and print the last episode's regret."""
    problem = load(request)
    require_display()
    with working(f"Solving {problem.name}"):
        game = Game(problem.adapter, seed, layer_names, problem.mdp.gamma)
    game.run()
    print(f"{game.measure.capitalize()} of the last episode: {game.regret:.6g}")


def explore(request: Request) -> None:
    """Open the explorer."""
    from planners.app import explorer

    problem = load(request)
    require_display()
    with working("Preparing the planners"):  # or the window would freeze while they compile
        small = load(Request("GridMDP-v0", {})).mdp
        planners.value_iteration(small, callback=lambda _: None)
        planners.policy_iteration(small)
        optimum(small)
    explorer.explore(problem.adapter, gamma=problem.mdp.gamma)


def _check_fits(problem: Loaded) -> None:
    rows, columns = problem.board.looks.shape if problem.board else (0, 0)
    if rows > output.MOST_ROWS or 2 * columns > output.width():
        raise ValueError(f"a map of {problem.size} does not fit in the terminal: {_SAVE_A_GIF}")


def _animate(frames: Iterator[str], fps: float) -> None:
    """Play the frames in place on a terminal. The last, which shows the whole route, stays."""
    console = Console()
    if not console.is_interactive:
        print(Text.from_ansi(deque(frames, maxlen=1)[0]).plain.rstrip())
        return
    with Live(console=console, auto_refresh=False) as screen:
        for frame in frames:
            whole = Text.from_ansi(frame.rstrip())  # Taxi brings its own colours
            if max(map(len, whole.plain.splitlines())) > console.width:
                raise ValueError(f"these frames are too wide for the terminal: {_SAVE_A_GIF}")
            screen.update(Text.from_ansi(around_the_agent(frame, console.height - 1)), refresh=True)
            time.sleep(1 / fps)
        screen.update(whole)
