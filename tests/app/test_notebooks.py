import base64
import gc
import io
import json
import pickle
import sys
import weakref
from functools import partial
from html.parser import HTMLParser
from pathlib import Path
from unittest.mock import patch

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell
from PIL import Image
from traitlets.config import Config

import planners
from gridmdp_envs import MDP
from planners.pictures import sweeps
from planners.pictures.player import Animation

TUTORIAL = Path(__file__).parents[2] / "examples/tutorial.ipynb"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img" and dict(attributes)["alt"]:
            self.pictures.append(picture(dict(attributes)["src"].split(",")[1]))

    def handle_data(self, data):
        self.text += data

    def frames(self):
        """What a browser shows as each picture is laid over those before it."""
        shown = None
        for layer in self.pictures:
            shown = Image.alpha_composite(shown or layer, layer)
            yield np.asarray(shown)[..., :3]


def picture(encoded):
    return Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGBA")


def displayed(thing):
    return DisplayFormatter().format(thing)[0]


def corridor(**keywords):
    return gym.make("GridMDP-v0", layout="S..G", slip=0, gamma=0.5, **keywords)


def chain(first="a", go="go"):
    table = {first: {go: [(1.0, "z", 1.0, False)], "wait": [(1.0, first, 0.0, False)]}}
    return MDP.from_table(table | {"z": {go: [(1.0, "z", 2.0, False)]}}, gamma=0.5, initial=first)


@pytest.fixture
def run_cell(tmp_path, monkeypatch):
    """Runs code as a kernel would, and returns its outputs as `(bundle, is_an_update)`."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.kernel, outputs = object(), []
    shell.display_pub.publish = lambda data, update=False, **_: outputs.append((data, update))
    shell.displayhook.write_format_data = lambda data, metadata: outputs.append((data, False))

    def run(code):
        outputs.clear()
        shell.run_cell(code, store_history=True).raise_error()
        return list(outputs)

    with patch("gridmdp_envs.notebook.time"):
        yield run
    shell.cleanup()
    InteractiveShell.clear_instance()
    plt.close("all")


def test_the_tutorial_runs_and_shows_no_bare_object(run_cell):
    cells = [cell for cell in json.loads(TUTORIAL.read_text("utf-8"))["cells"] if cell["cell_type"] == "code"]
    assert not any(cell["outputs"] for cell in cells)
    bundles = [bundle for cell in cells for bundle, _ in run_cell("".join(cell["source"]))]
    assert sum('type="range"' in bundle.get("text/html", "") for bundle in bundles) == 2
    for bundle in bundles:
        assert {"text/html", "image/png"} & set(bundle) or "\n" in bundle["text/plain"]


def test_watch_and_human_mode_show_under_the_cell(run_cell):
    make = "gym.make('GridMDP-v0', layout='S..G', slip=0, render_mode='human')"
    run_cell(f"import gymnasium as gym, gridmdp_envs, planners; env = {make}")
    ((player, _),) = run_cell("planners.watch(env, lambda states: 0 * states + 3, batched=True)")
    assert len(Page(player["text/html"]).pictures) == 4
    first = run_cell("_ = env.reset(), env.step(3)")
    second = run_cell("_ = env.step(3), env.step(3); env.close()")
    assert [update for _, update in first + second] == [False, True, False, True]
    assert len({bundle["image/png"] for bundle, _ in first + second}) == 4


def test_an_animation_plays_back_the_frames_of_the_episode():
    env = corridor(render_mode="rgb_array")
    env.reset(seed=0)
    expected = [env.render()] + [env.step(3) and env.render() for _ in range(3)]
    assert np.array_equal(list(Page(planners.animate(env).html).frames()), expected)
    noise = np.random.default_rng(0).integers(0, 2, (45, 4, 4, 3), np.uint8) * np.uint8(255)
    assert np.array_equal(list(Page(Animation(noise, 5, False).html).frames()), noise)


def test_sweeps_share_a_scale_and_end_with_the_last():
    env = gym.make("GridMDP-v0", layout="S...G", slip=0, gamma=0.5, step_reward=-1, goal_reward=-0.5)
    with patch.object(sweeps, "draw_map", side_effect=sweeps.draw_map) as draw:
        planners.animate_sweeps(env)
    heats = [call.args[-1] for call in draw.call_args_list]
    assert [heat.numbers[0] for heat in heats[:4]] == [-1, -1.5, -1.75, -1.8125]
    assert len({(heat.low, heat.high) for heat in heats}) == 1
    stopped = partial(planners.value_iteration, max_iterations=100)
    kept = [each.iteration for each in sweeps._snapshots(chain().replace(gamma=0.99), stopped, 10)]
    assert len(kept) == 10 and kept[:3] == [1, 2, 3] and kept[-1] == 100
    assert (
        len({frame.tobytes() for frame in Page(planners.animate_sweeps(chain(), frames=2).html).frames()})
        == 2
    )
    with pytest.raises(ValueError, match="at most 300"):
        planners.animate_sweeps(env, frames=301)


def test_an_environment_shows_where_the_agent_is_and_is_left_as_it_was():
    env, drawn = corridor(), corridor(render_mode="rgb_array")
    before = displayed(env.unwrapped)["image/png"]
    env.reset(seed=0)
    assert displayed(env.unwrapped)["image/png"] != before
    assert displayed(drawn.unwrapped)["image/png"] == before and drawn.unwrapped.renderer.episode.steps == 0
    drawn.reset(seed=0)
    drawn.step(3)
    assert np.array_equal(
        np.asarray(picture(displayed(drawn.unwrapped)["image/png"]))[..., :3], drawn.render()
    )


def test_text_and_paths_display_and_stay_what_they_were(tmp_path):
    env = gym.make("GridMDP-v0", layout=["S.", ".G"])
    for text in (planners.as_text(env), next(planners.episode_text(env))):
        assert isinstance(text, str) and displayed(text)["text/plain"] == text.rstrip("\n")
    path = planners.save_gif(corridor(), None, tmp_path / "walk.gif")
    assert isinstance(path, Path) and path == tmp_path / "walk.gif" == pickle.loads(pickle.dumps(path))
    assert len(Page(displayed(path)["text/html"]).pictures) == 1 and "text/html" not in displayed(path.parent)


def test_names_stay_text():
    state, action = "<script>alert(1)</script>", '<b onclick="x">$a$ &amp;'
    mdp = chain(state, action)
    for thing in (planners.solve(mdp), gym.make("GridMDP-Tabular-v0", mdp=mdp).unwrapped):
        page = Page(displayed(thing)["text/html"])
        assert state in page.text and action in page.text and not {"script", "b"} & page.tags


@pytest.mark.parametrize("gamma", [0.5, 1])
@pytest.mark.parametrize("planner", [planners.solve, planners.value_iteration, planners.policy_iteration])
def test_a_solution_on_a_map_has_its_names(planner, gamma):
    solution = pickle.loads(pickle.dumps(planner(corridor(), gamma=gamma)))
    frame = pd.DataFrame(solution.table)
    assert list(frame.state) == [(0, column) for column in range(4)] and set(frame.action[:3]) == {"right"}
    assert list(frame.q_right[:3]) == list(frame.value[:3]) == pytest.approx([gamma**2, gamma, 1])
    assert f"{gamma**2:g}→{gamma:g}→1→" in Page(displayed(solution)["text/html"]).text


def test_every_result_has_a_table(tmp_path):
    mdp = chain()
    results = [planners.backward_induction(mdp, 2), planners.soft_value_iteration(mdp, 1e-3)]
    for result, values in zip(results, ([2, 3], [3, 4]), strict=True):
        assert list(result.table["state"]) == ["a", "z"] and list(result.table["action"]) == ["go", "go"]
        assert result.table["value"] == pytest.approx(values)
    assert planners.solve_average(mdp).table["gain"] == pytest.approx([2, 2])
    planners.save_solution(planners.solve(mdp), tmp_path / "best.npz")
    assert list(planners.load_solution(tmp_path / "best.npz").table["state"]) == [0, 1]


def test_a_solution_does_not_keep_its_model_alive():
    mdp = chain()
    solution, model = planners.solve(mdp), weakref.ref(mdp)
    del mdp
    gc.collect()
    assert model() is None and list(solution.table["state"]) == ["a", "z"]


def test_nothing_needs_ipython(monkeypatch):
    monkeypatch.setitem(sys.modules, "IPython", None)  # so that importing it fails
    env = corridor(render_mode="human")
    env.unwrapped.renderer.fps = 1000
    env.reset()
    env.close()
    assert planners.animate(env).n_frames == 4
