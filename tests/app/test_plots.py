from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

import gridmdp_envs
import planners
from gridmdp_envs.rendering import colours
from planners.pictures import plots
from planners.solvers.problem import adapt
from tests.rendering.boards import board

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def env():
    return gym.make("GridMDP-v0")


def scale_of(ax):
    return ax.child_axes[0].get_ylim()


def test_values_span_the_scale_and_the_route_is_drawn(env):
    given = pyplot.subplots()[1]
    assert plots.plot_values(env, planners.solve(env), route=True, ax=given) is given
    assert scale_of(given) == pytest.approx((0.2932992, 0.7 / 0.91))
    cells = given.images[0].get_array()
    assert [tuple(cells[cell]) for cell in [(0, 4), (1, 3), (4, 0)]] == [
        colours.GOLD,
        colours.RED,
        colours.RAMPS["value"][0],
    ]
    assert given.lines[0].get_xydata().tolist() == [[0, 4 - k] for k in range(5)] + [
        [k, 0] for k in range(1, 5)
    ]


def test_an_array_of_values_is_drawn_unless_it_could_be_actions(env):
    assert scale_of(plots.plot_values(env, np.arange(25) / 10)) == pytest.approx((0, 2.4))
    with pytest.raises(ValueError, match="values or actions"):
        plots.plot_values(env, np.ones(25))


def test_toy_text_maps_are_drawn():
    ax = plots.plot_values(gym.make("CliffWalking-v1"), gamma=1)
    assert scale_of(ax) == pytest.approx((-14, -1)) and ax.images[0].get_array().shape == (4, 12, 3)


def test_infinite_values_get_a_key(tmp_path):
    ax = plots.plot_values(gym.make("GridMDP-v0", layout=["S#G"], step_reward=-1, gamma=1))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["-∞"]
    plots.save_plot(ax, tmp_path / "values.png")
    assert [file.name for file in tmp_path.iterdir()] == ["values.png"] and not pyplot.get_fignums()


def test_visits_along_a_corridor_are_powers_of_gamma():
    ax = plots.plot_visits(gym.make("GridMDP-v0", layout=["S..G"], slip=0, gamma=0.5))
    assert scale_of(ax) == pytest.approx((0.25, 1))


def test_mistakes_are_ranked_where_they_are_made():
    env = gym.make("GridMDP-v0", layout=["S..G"], slip=0, gamma=0.5)
    for agent in ([3, 0, 3, 0], planners.score(env, [3, 0, 3, 0])):
        ax = plots.plot_mistakes(env, agent)
        assert ax.get_title() == "Regret 0.25"
        assert [patch.get_center().tolist() for patch in ax.patches] == [[1, 0]]
    assert plots.plot_mistakes(env, [3, 3, 3, 0]).get_title() == "No mistakes"


def test_taxi_gets_charts_or_a_clear_message():
    taxi = gym.make("Taxi-v4")
    assert plots.plot_values(taxi, gamma=1).collections[0].get_offsets()[:, 1].max() == pytest.approx(20)
    bars = plots.plot_mistakes(taxi, np.zeros(500, int), gamma=0.9)
    assert bars.get_yticklabels()[0].get_text().startswith("taxi at (4,")
    for plot in (plots.plot_map, plots.plot_surface):
        with pytest.raises(ValueError, match="needs a map"):
            plot(taxi)


@pytest.mark.parametrize("symbol", "$_\\水")
def test_a_users_tile_is_not_markup(symbol, recwarn):
    env = gym.make("GridMDP-v0", layout=[f"S{symbol}G"], tiles={symbol: gridmdp_envs.Tile(reward=-1)})
    ax = plots.plot_map(env)
    ax.figure.canvas.draw()
    assert len(ax.collections[-1].get_paths()) == 1


def test_convergence_shows_the_true_error(env):
    methods = [partial(planners.value_iteration, epsilon=0.01), planners.policy_iteration]
    by_values, by_policies = plots.plot_convergence(env, methods).lines
    assert by_values.get_label() == "value iteration, epsilon=0.01"
    assert by_values.get_xydata()[-1] == pytest.approx((17, 0.00048), rel=0.02)
    assert len(by_policies.get_xdata()) == 4 and by_policies.get_ydata()[-1] < 1e-8
    assert plots.plot_convergence(env, x="sweeps").lines[3].get_xdata()[:2].tolist() == [6, 12]


def test_your_own_curve_is_a_mean_with_infinities_marked():
    ax = plots.plot_learning({"$mine$": ([1, 2, 3], [[np.inf, 4, 1], [np.inf, 2, np.inf]])})
    curve, marks = ax.lines
    assert curve.get_ydata().tolist() == [np.inf, 3, 1] and marks.get_xdata().tolist() == [1, 3]
    assert "1 of 2 at the end" in ax.get_legend().get_title().get_text()
    assert curve.get_label() == r"\$mine\$"
    with pytest.raises(ValueError, match="do not match"):
        plots.plot_learning({"mine": ([1, 2], [1, 2, 3])})


def test_a_window_is_a_moving_average():
    mine = {"mine": ([1, 2, 3, 4], [0, 3, 6, 0])}
    assert plots.plot_learning(mine, window=3).lines[0].get_xydata().tolist() == [[3, 3], [4, 3]]
    with pytest.raises(ValueError, match="more than the 4 points"):
        plots.plot_learning(mine, window=5)


def test_trainings_and_results_are_plotted_as_they_are(env):
    training = planners.train(env, "q_learning", steps=500, seeds=3)
    results = planners.Results({("a", "sarsa"): training, ("b", "sarsa"): training})
    ax = plots.plot_learning(training, results)
    assert [line.get_label() for line in ax.lines] == ["q_learning", "sarsa on a", "sarsa on b"]
    assert ax.lines[0].get_ydata() == pytest.approx(training.regret.mean(axis=0))
    assert [line.get_label() for line in plots.plot_learning(results, problem="b").lines] == ["sarsa"]


def test_the_surface_spans_the_values(env):
    assert plots.plot_surface(env).get_zlim() == pytest.approx((0.2932992, 0.7 / 0.91))
    with pytest.raises(TypeError, match="3-D axes"):
        plots.plot_surface(env, ax=pyplot.subplots()[1])


def test_the_animation_has_a_frame_for_each_sweep(tmp_path):
    env = gym.make("GridMDP-v0", layout=["S..", "..G"], slip=0)  # the farthest cell is three moves away
    with Image.open(plots.save_sweeps_gif(env, tmp_path / "sweeps.gif", dpi=40)) as gif:
        assert gif.n_frames == 1 + 3


def test_two_states_a_cell_need_nothing_new():
    """Each cell has a state without the key, and one with it. The key lies at the left."""
    adapter = adapt(keyed_corridor())
    adapter.board = replace(board("~SG"), cell=np.tile([0, 1, 2], 2), live=adapter.dynamics.live)
    values = plots.plot_values(adapter, route=True)
    assert values.lines[0].get_xdata().tolist() == [1, 0, 1, 2]
    assert values.child_axes[0].get_ylabel() == "value, for one state of each cell"
    assert scale_of(plots.plot_visits(adapter)) == pytest.approx((0.5, 1 + 0.25))
    mistakes = plots.plot_mistakes(adapter, [2, 2, 0, 3, 0, 0])
    assert [patch.get_center().tolist() for patch in mistakes.patches] == [[1, 0]]
    assert list(planners.episode_text(adapter))[-1].startswith("→ → @\nstep 3")

    adapter.board = replace(adapter.board, shown=np.arange(6) >= 3)
    assert scale_of(plots.plot_values(adapter)) == pytest.approx((0.5, 1))
    by_state = plots.plot_map(adapter, policy=[2, 2, 0, 3, 3, 0], route=True)
    assert by_state.lines[0].get_xdata().tolist() == [1, 0, 1, 2]


def keyed_corridor(**names):
    P, R = np.eye(6)[:, None].repeat(4, axis=1), np.zeros((6, 4))
    for state, action, landing in [(1, 2, 3), (0, 3, 1), (3, 3, 4), (4, 2, 3), (4, 3, 5)]:
        P[state, action] = np.eye(6)[landing]
    R[4, 3] = 1
    table = gridmdp_envs.MDP.from_arrays(P, R, gamma=0.5).outcomes
    return gridmdp_envs.MDP(table, 4, gamma=0.5, initial=np.eye(6)[1], goals=np.arange(6) == 5, **names)


def test_names_show_in_charts_and_text_and_stay_text():
    mdp = keyed_corridor(states=["$a$", "\x1b[2Jb", "c", "$\\d", "e", "f"], actions=["u", "d", "l\0", "$r$"])
    ax, bars = plots.plot_values(mdp), plots.plot_mistakes(mdp, [3, 2, 0, 0, 3, 0])
    for each in (ax, bars):
        each.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_xticklabels()] == [r"\$a\$", "?[2Jb", r"\$\d", "e"]
    text = planners.as_text(mdp, policy=planners.solve(mdp), route=True)
    assert "?[2Jb  l?\n" in text and text.endswith("Likeliest route, 3 steps\n?[2Jb\n$\\d\ne\nf")
    assert next(planners.episode_text(mdp)).startswith("?[2Jb\n")
