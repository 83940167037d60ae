"""The names of states on a map that has things to pick up, or on a family of maps."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

from gridmdp_envs.model.names import Cells, Listed, Names, quoted

Item: TypeAlias = str | tuple[int, int]
"""A key by its name, or a tile that pays once by its cell."""
Carrying: TypeAlias = Item | Iterable[Item]


class Places(Names):
    """`(map_seed, row, column, items)`, without the seed on a single map and without items where none lie.

    A scene is one map with one inventory. Its number is `map * 2**len(items) + inventory`, where bit i
    of the inventory is set once item i is taken, and a state's number is `scene * H * W + cell`.
    """

    numeric = False
    n_scenes: int

    def __init__(
        self, shape: tuple[int, int], items: tuple[Item, ...] = (), seeds: tuple[int, ...] | None = None
    ) -> None:
        self.cells, self.items, self.seeds = Cells(*shape), items, seeds
        self.n_inventories = 2 ** len(items)
        self.n_scenes = self.n_inventories * (1 if seeds is None else len(seeds))

    def __len__(self) -> int:
        return self.n_scenes * len(self.cells)

    def name(self, number: int) -> Hashable:
        scene, cell = divmod(number, len(self.cells))
        seed = () if self.seeds is None else (self.seed_of(scene),)
        return (*seed, *self.cells.name(cell), *([self.taken(scene)] if self.items else ()))

    def lookup(self, name: Any) -> int | None:
        row = int(self.seeds is not None)
        if isinstance(name, tuple | list) and len(name) == row + 2 + bool(self.items):
            seed, taken = name[0] if row else None, name[-1] if self.items else ()
            with suppress(ValueError):
                if taken is not None and (seed is not None or not row):
                    return self.scenes(seed, taken)[0] * len(self.cells) + self.cells.index(name[row:][:2])
        return None

    def words(self, name: Any) -> str:
        scene, cell = divmod(self.index(name), len(self.cells))
        return self.caption(range(scene, scene + 1), f"cell {self.cells.name(cell)}")

    def seed_of(self, scene: int) -> int | None:
        """The map of a scene, in a family."""
        return None if self.seeds is None else self.seeds[scene // self.n_inventories]

    def taken(self, scene: int) -> tuple[Item, ...]:
        """The inventory of a scene."""
        return tuple(item for bit, item in enumerate(self.items) if scene >> bit & 1)

    def scenes(self, map_seed: int | None, carrying: Carrying | None) -> range:
        """The scene of one inventory, or with `None` those of all; by default on the first map."""
        if map_seed is not None and (self.seeds is None or map_seed not in self._maps):
            known = "a single map" if self.seeds is None else f"the maps {self._maps!r}"
            raise ValueError(f"map_seed={quoted(map_seed)} picks a map of a family; this problem has {known}")
        first = 0 if map_seed is None else self._maps.index(map_seed) * self.n_inventories
        if carrying is None:
            return range(first, first + self.n_inventories)
        is_one = carrying in self._items or isinstance(carrying, str) or not isinstance(carrying, Iterable)
        taken = [carrying] if is_one else list(carrying)
        if unknown := [item for item in taken if item not in self._items]:
            raise ValueError(f"carrying: {quoted(unknown[0])} is not among the items, {list(self.items)}")
        first += sum({1 << self._items.index(item) for item in taken})
        return range(first, first + 1)

    def caption(self, scenes: range, middle: str = "") -> str:
        """Scenes of one map in words, such as `map 7, carrying a`."""
        phrases = ["" if self.seeds is None else f"map {self.seed_of(scenes[0])}", middle]
        if self.items and len(scenes) == 1:
            taken = self.taken(scenes[0])
            keys = " and ".join(item for item in taken if isinstance(item, str))
            cells = " and ".join(str(item) for item in taken if not isinstance(item, str))
            phrases += [keys and f"carrying {keys}", cells and f"collected {cells}"]
            phrases += ["carrying nothing"] * (not taken)
        return ", ".join(filter(None, phrases))

    @cached_property
    def _maps(self) -> Names:
        return Listed(self.seeds or ())

    @cached_property
    def _items(self) -> Names:
        return Listed(self.items)
