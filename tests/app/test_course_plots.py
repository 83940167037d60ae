import itertools

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.collections import PolyCollection

import planners
from gridmdp_envs import MDP, Tile
from gridmdp_envs.rendering import Layers, colours
from gridmdp_envs.rendering.rewards import cell_rewards
from planners.solvers.problem import adapt

pytestmark = pytest.mark.filterwarnings("error")
PLOTS = [planners.plot_values, planners.plot_q, planners.plot_visits, planners.plot_mistakes]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def grid(*rows, **keywords):
    return gym.make("GridMDP-v0", layout=list(rows), **keywords)


def tags(env):
    return {cell: paid for cell, paid in enumerate(cell_rewards(adapt(env).board)) if not np.isnan(paid)}


def scale_of(ax):
    return ax.child_axes[0].get_ylim()


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(1, 99), st.sampled_from([0, 0.2]), st.sampled_from([4, 5, 8]), st.sampled_from([0, -0.04]))
def test_each_tile_is_tagged_with_its_own_reward(prize, slip, moves, step):
    tiles = {"B": Tile(goal=True, reward=prize), "~": Tile(reward=-5), "$": Tile(reward=0.5, once=True)}
    env = grid("S.~.G", "....P", "$XC.B", tiles=tiles, slip=slip, moves=moves, step_reward=step)
    expected = {2: -5, 4: 1, 9: -1, 10: 0.5, 11: -100, 12: -100, 14: prize}
    assert tags(env) == expected


def test_tags_follow_the_model_and_not_the_map():
    assert tags(grid("S..G", reward=lambda state, action, landing, reward: 3 * reward)) == {3: 3}
    assert tags(gym.wrappers.TransformReward(grid("S..G"), lambda reward: 7 * reward)) == {3: 7}
    assert tags(gym.make("CliffWalking-v1")) == dict.fromkeys(range(37, 47), -100)
    jump = Tile(sends_to=(0, 0), reward=10, on_leaving=True)
    assert tags(grid("S...A.", tiles={"A": jump})) == {4: 10}
    assert tags(grid("S...A.", tiles={"A": Tile(sends_to=(0, 0), reward=7)})) == {4: 7}


def test_an_exit_has_its_reward_and_no_arrow():
    env = grid([-3, "S", " ", 10], step_reward=-1)
    board = adapt(env).board
    assert tags(env) == {0: -3, 3: 10} and board.exits.tolist() == [True, False, False, True]
    assert Layers.on(board, policy=[3, 3, 3, 3]).policy.sum(axis=1).tolist() == [0, 1, 1, 0]
    assert planners.as_text(grid([-3, "S", " ", 0])).split() == ["-3", "S", ".", "0"]
    assert not adapt(grid("S.G", "..H")).board.exits.any()


def test_frames_tell_one_goal_from_another_and_observations_do_not():
    envs = [grid("S.G", goal_reward=paid, render_mode="rgb_array", observation="image") for paid in (1, 10)]
    assert np.array_equal(*(env.reset(seed=0)[0] for env in envs))
    assert not np.array_equal(*(env.render() for env in envs))


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.integers(-1000, 1000), min_size=1, max_size=6))
def test_only_negative_values_are_red(values):
    values = np.array(values, float)
    red, green, _ = colours.Heat("value", values, values.min(), values.max(), False).colours().T.astype(int)
    assert (red - green > 20).tolist() == (values < 0).tolist()


@pytest.mark.parametrize("plot", PLOTS)
def test_the_scale_can_be_fixed_or_hidden(plot):
    env, agent = grid("S..G", slip=0), [3, 0, 3, 0]
    assert scale_of(plot(env, agent, vmin=-2, vmax=20)) == (-2, 20)
    assert scale_of(plot(env, agent, vmin=50))[0] == 50
    assert not plot(env, agent, colorbar=False).child_axes
    for ends in ({"vmin": 1, "vmax": 1}, {"vmin": np.nan}):
        with pytest.raises(ValueError, match="vmin"):
            plot(env, agent, **ends)


@pytest.mark.parametrize("layout", [None, "constrained", "tight"])
def test_colour_bars_keep_clear_of_the_next_subplot(layout):
    figure, axes = pyplot.subplots(1, 3, figsize=(9, 3), layout=layout)
    for ax in axes:
        planners.plot_values(grid("S..", "...", "..G", step_reward=-100), ax=ax)
    figure.draw_without_rendering()
    assert all(a.get_tightbbox().x1 <= b.get_tightbbox().x0 for a, b in itertools.pairwise(axes))


def test_every_plot_takes_a_snapshot_or_a_solution():
    env, snapshots = grid("S..", "#.G", slip=0, gamma=0.5), []
    best = planners.value_iteration(env, callback=snapshots.append)
    assert scale_of(planners.plot_values(env, snapshots[0])) == (0, 1)
    assert scale_of(planners.plot_map(env, values=best, policy=best, route=True)) == pytest.approx((0.25, 1))
    assert scale_of(planners.plot_q(env, snapshots[0])) == (0, 1)
    assert scale_of(planners.plot_map(env, visits=snapshots[-1]))[1] == pytest.approx(1)
    assert planners.plot_mistakes(env, snapshots[-1]).get_title() == "No mistakes"
    way = planners.plot_map(env, policy=lambda state: 1 if state == 2 else 3, route=True).lines[0]
    assert way.get_xydata().tolist() == [[0, 0], [1, 0], [2, 0], [2, 1]]


def test_each_triangle_lies_toward_its_move_in_the_colour_of_its_value():
    q = np.array([[0.0, 1, 2, 3], [0, 0, 0, 0]])
    ax = planners.plot_q(grid("SG"), q)
    drawn = [each for each in ax.collections if isinstance(each, PolyCollection) and each.zorder < 1]
    middles = [each.get_paths()[0].vertices[2] for each in drawn]
    assert np.array(middles) == pytest.approx(np.array([(0, -0.5), (0, 0.5), (-0.5, 0), (0.5, 0)]))
    ends = [tuple((255 * drawn[action].get_facecolor()[0, :3]).round()) for action in (0, 3)]
    assert ends == [colours.RAMPS["value"][0], colours.RAMPS["value"][-1]]


def test_an_agents_triangles_are_its_own_action_values():
    env = grid("S.G", slip=0, gamma=0.5, step_reward=-1)  # going left for ever is worth -2
    ax = planners.plot_q(env, lambda states: np.full(len(states), 2), batched=True)
    assert scale_of(ax) == pytest.approx((-2, 1))


def test_numbers_lie_along_a_line_by_name():
    def step(left, taken):
        yield 1, left - taken, taken**2, left == taken

    mdp = MDP.from_function(step, 30, lambda left: range(10, left + 1, 10), gamma=1)
    assert planners.plot_policy(mdp).lines[0].get_xydata().tolist() == [[10, 10], [20, 20], [30, 30]]
    assert planners.plot_values(mdp).lines[0].get_xydata().tolist() == [[10, 100], [20, 400], [30, 900]]


def test_a_solutions_tied_actions_are_dots():
    mdp = MDP.from_function(lambda n, _: [(1, n - 1, float(n == 11), n == 11)], 12, [3, 5], gamma=1)
    ax = planners.plot_policy(mdp)
    drawn = [*ax.lines[0].get_xydata().tolist(), *ax.collections[0].get_offsets().tolist()]
    assert sorted(drawn) == [[11, 3], [11, 5], [12, 3], [12, 5]]


def test_pairs_lie_on_a_plane_with_the_first_upward():
    def step(pair, action):
        yield 1, pair, float(action == ("hit" if pair == (6, 1) else "stick")), False

    starts = dict.fromkeys(itertools.product((5, 6), (1, 2, 3)), 1 / 6)
    ax = planners.plot_policy(MDP.from_function(step, starts, ["hit", "stick"], gamma=0.5))
    image = ax.images[0]
    assert image.origin == "lower" and list(image.get_extent()) == [0.5, 3.5, 4.5, 6.5]
    assert np.argwhere((image.get_array() == colours.RAMPS["value"][0]).all(axis=2)).tolist() == [[1, 0]]
    assert [label.get_text() for label in ax.child_axes[0].get_yticklabels()] == ["hit", "stick"]


def test_the_bare_model_of_a_map_keeps_its_first_row_at_the_top():
    assert planners.plot_values(grid("S.", ".G").unwrapped.mdp).get_ylim() == (1.5, -0.5)


def test_in_wind_the_start_is_not_tagged_with_the_fall_that_leads_there():
    assert 3 not in tags(grid("#..", "SC.", "#.G", wind=[0, 0, 1], slip=0))
