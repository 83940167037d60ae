"""Keys, doors and tiles that pay once, against a simulator that follows one agent through the rules."""

import tracemalloc
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import planners
from gridmdp_envs import Tile, to_text
from gridmdp_envs.grid.drawn import own_map
from gridmdp_envs.grid.rules import Rules
from gridmdp_envs.grid.table import build_mdp
from tests.envs.oracle import make
from tests.grid.test_dynamics import MOVES

STEP, GOAL = -0.25, 3.0
TILES = {
    "a": Tile(key="a"),
    "b": Tile(key="b", reward=0.5),
    "A": Tile(door="a"),
    "B": Tile(door="b", reward=-2),
    "$": Tile(reward=2, once=True),
    "k": Tile(key="a", reward=7, once=True),
    "n": Tile(door="a", key="b"),
    "L": Tile(door="b", goal=True),
    "*": Tile(goal=True, ends=False, once=True),
    "T": Tile(sends_to=(0, 0), key="b"),
    "U": Tile(sends_to=(0, 0), reward=5, once=True),
    "V": Tile(sends_to=(0, 0), door="a"),
    "W": Tile(sends_to=(0, 0), on_leaving=True, reward=4, key="a"),
}
ALL = TILES | {".": Tile(), "S": Tile(), "#": Tile(blocks=True), "G": Tile(goal=True)}


class Simulator:
    """A state is a cell and the set of what has been taken: key names, and the cells that have paid."""

    def __init__(self, rows, tiles, *, moves=4, slip=0.2, bump_reward=None, octile=False, wind=None):
        self.tiles = {(r, c): tiles[symbol] for r, row in enumerate(rows) for c, symbol in enumerate(row)}
        self.moves, self.slip, self.bump, self.octile, self.wind = (
            MOVES[moves],
            slip,
            bump_reward,
            octile,
            wind,
        )
        self.last = max(self.tiles)

    def is_open(self, cell, bag):
        tile = self.tiles.get(cell)
        return tile is not None and not tile.blocks and (tile.door is None or tile.door in bag)

    def enter(self, cell, bag):
        """The tile's own reward or `None`, and the new bag."""
        tile = self.tiles[cell]
        own = None if tile.on_leaving else GOAL if tile.goal and tile.reward is None else tile.reward
        gains = {tile.key, cell if tile.once else None} - {None}
        return None if cell in bag else own, bag | gains

    def move(self, cell, bag, move):
        if (tile := self.tiles[cell]).on_leaving:
            return tile.sends_to, self.enter(tile.sends_to, bag)[1], tile.reward
        push = np.add(move, 0 if self.wind is None else self.wind[cell])
        target = tuple(np.add(cell, push).tolist())
        if self.wind is not None:
            target, left, step = cell, push, np.where(push * move > 0, move, 0)
            while left.any():
                ahead = tuple(np.clip(target + step, 0, self.last).tolist())
                target, left = ahead if self.is_open(ahead, bag) else target, left - step
                step = np.sign(left)
        diagonal = self.octile and all(move)
        passed = [target, (target[0], cell[1]), (cell[0], target[1])] if diagonal else [target]
        if not all(self.is_open(place, bag) for place in passed) or (target == cell and push.any()):
            if self.bump is not None and any(move):
                return cell, bag, self.bump
            target = cell
        reward, bag = self.enter(target, bag)
        if (tile := self.tiles[target]).sends_to is not None and not tile.on_leaving:
            there, bag = self.enter(target := tile.sends_to, bag)
            if reward is None:
                return target, bag, STEP if there is None else there
        return target, bag, (STEP if reward is None else reward) + diagonal * (2**0.5 - 1) * STEP

    def outcomes(self, cell, bag, action):
        move = self.moves[action]
        sides = [way for way in self.moves if any(way) and any(move) and np.dot(way, move) == 0]
        chances = {move: 1 - self.slip * bool(sides)} | dict.fromkeys(sides, self.slip / 2)
        found = defaultdict(float)
        for way, chance in chances.items():
            if chance:
                target, taken, reward = self.move(cell, bag, way)
                found[target, taken, round(reward, 9), self.tiles[target].ends] += chance
        return found

    def assert_is(self, mdp, start, seed=None):
        """Follow every way from `start`, and return the states in which episodes end."""

        def state_of(number):
            name = mdp.states[number]
            assert mdp.index(name) == number
            if seed is not None:
                assert name[0] == seed
                name = name[1:]
            return name[:2], frozenset(name[2] if name[2:] else ())

        (first,) = (s for s in np.flatnonzero(mdp.initial) if seed is None or mdp.states[s][0] == seed)
        assert state_of(first) == (start, self.enter(start, frozenset())[1])
        seen, waiting, endings = {first}, [first], set()
        while waiting:
            number = waiting.pop()
            for action in range(mdp.n_actions):
                published = defaultdict(float)
                for chance, after, reward, ended in mdp.P[number][action]:
                    published[*state_of(after), round(reward, 9), ended] += chance
                    assert mdp.live[after] != ended
                    if ended:
                        endings.add(after)
                        assert mdp.goals[after] == self.tiles[state_of(after)[0]].goal
                    elif after not in seen:
                        seen.add(after)
                        waiting.append(after)
                assert published == pytest.approx(self.outcomes(*state_of(number), action))
        return endings


@st.composite
def maps(draw):
    height, width = draw(st.integers(1, 3)), draw(st.integers(2, 4))
    cells = draw(
        st.lists(st.sampled_from([*"....#Gab", *TILES]), min_size=height * width, max_size=height * width)
    )
    for extra in [at for at, symbol in enumerate(cells) if ALL[symbol].once][2:]:
        cells[extra] = "."
    cells[0] = draw(st.sampled_from(".a$G"))  # where the portals lead
    start = draw(st.integers(1, len(cells) - 1))
    cells[start] = "S"
    return ["".join(cells[row * width :][:width]) for row in range(height)], divmod(start, width)


RULES = {
    "moves": st.sampled_from(list(MOVES)),
    "slip": st.sampled_from([0, 0.2]),
    "bump_reward": st.sampled_from([None, -2.0]),
}


@settings(max_examples=120)
@given(maps(), st.fixed_dictionaries(RULES | {"octile": st.booleans()}))
def test_every_outcome_follows_the_rules(drawn, rules):
    rows, start = drawn
    env = make(layout=rows, tiles=TILES, step_reward=STEP, goal_reward=GOAL, **rules)
    Simulator(rows, ALL, **rules).assert_is(env.mdp, start)


@settings(max_examples=40)
@given(maps(), st.fixed_dictionaries(RULES), st.integers(0, 99))
def test_so_it_does_in_wind(drawn, rules, seed):
    rows, start = drawn
    rows = [row.translate(str.maketrans("TUV", "b$A")) for row in rows]
    grid = own_map(rows, tiles=TILES)
    wind = np.random.default_rng(seed).integers(-1, 2, (*grid.shape, 2))
    mdp = build_mdp(replace(grid, wind=wind), Rules(step_reward=STEP, goal_reward=GOAL, **rules))
    Simulator(rows, ALL, wind=wind, **rules).assert_is(mdp, start)


@settings(max_examples=12)
@given(st.integers(2, 5), st.integers(1, 3), st.integers(0, 3), st.integers(0, 2**70))
def test_each_map_of_a_family_of_rooms_follows_the_rules_and_can_be_won(height, keys, spare, first):
    keywords = {
        "size": (height, 2 * keys + 1 + spare),
        "keys": keys,
        "step_reward": STEP,
        "goal_reward": GOAL,
    }
    family = make("GridMDP-KeyDoor-v0", map_seed=[first + 1, first], **keywords).mdp
    tiles = ALL | {key: Tile(key=key) for key in "abc"} | {key.upper(): Tile(door=key) for key in "abc"}
    for seed in (first, first + 1):
        text = to_text(make("GridMDP-KeyDoor-v0", map_seed=seed, **keywords))
        start = divmod(text.index("S"), text.index("\n") + 1)
        (ending,) = Simulator(text.split(), tiles).assert_is(family, start, seed)
        assert family.states[ending][-1] == tuple("abc"[:keys])


def test_a_seed_keeps_its_rooms():
    assert to_text(make("GridMDP-KeyDoor-v0")).split() == [
        "...#.#...",
        "b..#.#...",
        "...#.#...",
        "...#.#...",
        "...A.#...",
        "...#.#.G.",
        "S.a#.#...",
        "...#.B...",
        "...#.#...",
    ]


def test_the_value_of_a_detour_for_a_key_and_a_coin():
    env = make(layout=["$aSAG"], tiles=TILES, slip=0, gamma=0.9)
    assert planners.solve(env).start_value == pytest.approx(2 * 0.9 + 0.9**5)
    assert to_text(env) == "$aSAG\n"
    names = [(0, 2, ()), (0, 2, ("a",)), (0, 3, {(0, 0), "a"})]
    assert [env.mdp.state_name(env.mdp.index(name)) for name in names] == [
        "cell (0, 2), carrying nothing",
        "cell (0, 2), carrying a",
        "cell (0, 3), carrying a, collected (0, 0)",
    ]
    for stranger in [(0, 2), (0, 2, None), (0, 2, ("z",)), (0, 5, ()), (0, 2, [[]]), "a"]:
        assert stranger not in env.mdp.states


def test_starts_among_items():
    def starts(start):
        mdp = make(layout=["$a.AG"], tiles=TILES, start=start).mdp
        return [mdp.states[state] for state in np.flatnonzero(mdp.initial)]

    assert starts("anywhere") == [(0, 2, ())]
    assert starts((0, 1)) == [(0, 1, ("a",))]
    with pytest.raises(ValueError, match="is a door"):
        starts((0, 3))
    with pytest.raises(ValueError, match="pays once"):
        starts((0, 0))


@pytest.mark.parametrize("layout", [["S" + "$" * 19 + "G"], ["S" + "$" * 299] + ["$" * 300] * 299])
def test_too_many_items_are_refused_before_any_room_is_taken(layout):
    tracemalloc.start()
    with pytest.raises(ValueError, match="too many items"):
        make(layout=layout, tiles=TILES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Tile(key=""), "must be a name"),
        (lambda: Tile(door=True), "must be a name"),
        (lambda: Tile(once=True), "needs a reward"),
        (lambda: Tile(door="a", blocks=True), "both blocks and door"),
        (lambda: make(layout="SaAG", tiles={"a": Tile(key="a"), "A": Tile(door="A")}), "nothing opens"),
        (lambda: make(layout="STaAG", tiles=TILES | {"T": Tile(sends_to="A")}), "is a door"),
        (lambda: make("GridMDP-KeyDoor-v0", size=4), "5 columns"),
        (lambda: make("GridMDP-KeyDoor-v0", size=30, keys=7), "at most 6"),
    ],
)
def test_what_makes_no_sense_is_refused(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
