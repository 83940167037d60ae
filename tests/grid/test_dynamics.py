"""The model of a map, against a cell-by-cell reading of the rules."""

import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridmdp_envs import Tile, to_text
from gridmdp_envs.rendering import Look
from tests.envs.oracle import make
from tests.grid.strategies import maps

STRAIGHT, DIAGONAL = [(-1, 0), (1, 0), (0, -1), (0, 1)], [(-1, -1), (-1, 1), (1, -1), (1, 1)]
MOVES = {4: STRAIGHT, 5: [*STRAIGHT, (0, 0)], 8: STRAIGHT + DIAGONAL, 9: [*STRAIGHT, (0, 0), *DIAGONAL]}
REWARDS = {"step_reward": -0.25, "goal_reward": 3.0, "pit_reward": -7.0}
PAYS = {".": -0.25, "S": -0.25, "H": -0.25, "G": 3.0, "P": -7.0, "X": -100.0, "C": -100.0}


def outcomes_by_hand(rows, cell, move, *, moves, slip, slip_to, bump_reward, octile):
    symbols = {(r, c): symbol for r, row in enumerate(rows) for c, symbol in enumerate(row)}
    state = {place: number for number, place in enumerate(symbols)}
    if symbols[cell] in "#GPH":
        return {(state[cell], 0.0, True): 1.0}
    ways = [way for way in MOVES[moves] if way not in (move, (0, 0))]
    if slip_to == "sides":
        ways = [way for way in ways if np.dot(way, move) == 0]
    chances = {move: 1.0} if move == (0, 0) else {move: 1 - slip} | dict.fromkeys(ways, slip / len(ways))
    found = defaultdict(float)
    for (down, right), chance in chances.items():
        target = cell[0] + down, cell[1] + right
        long_way = octile and down and right
        passed = [target, (target[0], cell[1]), (cell[0], target[1])] if long_way else [target]
        bumped = any(symbols.get(place, "#") == "#" for place in passed)
        if bumped and bump_reward is not None:
            found[state[cell], bump_reward, False] += chance
            continue
        target = cell if bumped else target
        reward = PAYS[symbols[target]] + (-0.25 * (math.sqrt(2) - 1) if long_way else 0)
        landings = (
            [place for place in symbols if symbols[place] == "S"] if symbols[target] == "C" else [target]
        )
        for landing in landings:
            found[state[landing], reward, symbols[landing] in "GPH"] += chance / len(landings)
    return {outcome: chance for outcome, chance in found.items() if chance}


@settings(max_examples=150)
@given(
    maps(),
    st.fixed_dictionaries(
        {
            "moves": st.sampled_from(list(MOVES)),
            "slip": st.sampled_from([0, 0.2, 1]),
            "slip_to": st.sampled_from(["sides", "others"]),
            "bump_reward": st.sampled_from([None, 0.0, -2.0]),
            "octile": st.booleans(),
        }
    ),
)
def test_every_outcome_follows_the_rules(rows, rules):
    env = make(layout=rows, **rules, **REWARDS)
    for state, cell in enumerate(np.ndindex(env.shape)):
        for action, move in enumerate(MOVES[rules["moves"]]):
            published = {tuple(outcome): chance for chance, *outcome in env.P[state][action]}
            assert published == pytest.approx(outcomes_by_hand(rows, cell, move, **rules))


def test_a_map_larger_than_one_band_follows_the_rules_throughout():
    rules = {"moves": 5, "slip": 0.2, "slip_to": "sides", "bump_reward": None}
    env = make("GridMDP-Random-v0", size=(70, 120), **rules, **REWARDS)
    rows = to_text(env).split()
    for state in (0, 4095, 4096, 4097, 8191, 8192, 8399):
        published = {tuple(outcome): chance for chance, *outcome in env.P[state][1]}
        assert published == pytest.approx(
            outcomes_by_hand(rows, divmod(state, 120), (1, 0), octile=False, **rules)
        )


def going_right(layout, state=0, **tiles):
    return make(layout=layout, tiles=tiles, slip=0, step_reward=-1).P[state][3]


def test_tiles_add_and_override_characters():
    assert going_right("SM", M=Tile(reward=-5)) == [(1, 1, -5, False)]
    assert going_right("Sm", M=Tile(goal=True)) == [(1, 1, 1, True)]
    assert going_right("SW", W=Tile(blocks=True)) == [(1, 0, -1, False)]
    assert going_right("S×", X=Tile(reward=-3, ends=True)) == [(1, 1, -3, True)]
    assert going_right("SgG", g=Tile(reward=9)) == [(1, 1, 9, False)]
    assert going_right("SgG", state=1, g=Tile(reward=9)) == [(1, 2, 1, True)]


def test_portals_send_once_a_step():
    pair = {"A": Tile(sends_to="B"), "B": Tile(sends_to="A")}
    assert going_right("SA.B", **pair) == [(1, 3, -1, False)]
    assert going_right("SA.B", state=2, **pair) == [(1, 1, -1, False)]
    assert going_right("SA#G", A=Tile(sends_to=(0, 3))) == [(1, 3, 1, True)]
    assert going_right("SAGG", A=Tile(sends_to="G", reward=4)) == [(0.5, 2, 4, True), (0.5, 3, 4, True)]


def test_a_tile_can_act_on_leaving():
    spring = Tile(reward=8, sends_to="start", on_leaving=True)
    assert going_right("SAC", A=spring) == [(1, 1, -1, False)]
    assert going_right("SAC", state=1, A=spring) == [(1, 0, 8, False)]


def test_only_goals_count_as_success():
    env = make(layout="SGPHTE", tiles={"T": Tile(goal=True, reward=5), "E": Tile(ends=True, reward=5)})
    assert np.flatnonzero(env.mdp.goals).tolist() == [1, 4]
    assert env.board.looks.tolist() == [[Look.START, Look.GOAL, Look.PIT, Look.HOLE, Look.GOAL, Look.CUSTOM]]
    assert make(layout="S.").mdp.goals is None


def test_start_and_goal_replace_the_marked_ones():
    assert to_text(make(layout="....", start=(0, 1), goal=[(0, 0), (0, 3)])) == "GS.G\n"
    assert to_text(make(layout="S..G", start=np.array([0, 3]), goal=(0, 0))) == "G..S\n"
    assert make(layout="S.SG").initial_state_distrib.tolist() == [0.5, 0, 0.5, 0]
    assert make(layout="S#CX.G", start="anywhere").initial_state_distrib.nonzero()[0].tolist() == [0, 3, 4]


def test_a_start_leaves_its_tile_at_work():
    env = make("GridMDP-SuttonBarto-v0", start=(0, 1))
    assert env.initial_state_distrib[1] == 1
    assert env.P[1][0] == [(1, 21, 10, False)]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"start": (5, 0)}, "start: .* outside the map"),
        ({"start": (-1, 0)}, "start: the row"),
        ({"start": 3}, "start must be a cell"),
        ({"start": []}, "start must be a cell"),
        ({"start": (1, 1)}, "start: .* is a wall"),
        ({"start": (0, 4)}, "start: .* ends the episode"),
        ({"goal": (4, 0)}, "goal: .* also a start"),
        ({"tiles": {"ab": Tile()}}, "not one printable character"),
        ({"tiles": {"M": -5}}, "must be a Tile"),
        ({"tiles": {"P": Tile(sends_to="Z")}}, "no cell marked 'Z'"),
        ({"tiles": {"P": Tile(sends_to="#")}}, "is a wall"),
        ({"layout": ["SC" * 10_000]}, "250 million"),
    ],
)
def test_a_bad_place_or_tile_is_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        make(**keywords)


@pytest.mark.parametrize(
    "fields",
    [
        {"blocks": True, "goal": True},
        {"goal": True, "sends_to": "S"},
        {"reward": np.nan},
        {"on_leaving": True},
    ],
)
def test_a_senseless_tile_is_refused(fields):
    with pytest.raises(ValueError, match="tile"):
        Tile(**fields)
