"""Merging each end component into one state."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints, frozen, ranges
from planners.kernels.model import Model


class Quotient(NamedTuple):
    """A smaller `model`; the `node` that each state became; each new row's `origin`, or -1 to stay."""

    model: Model
    node: Ints
    origin: Ints


def merge(model: Model, label: Ints, keep: Bools, stay: Floats | None = None) -> Quotient:
    """Merge states with the same `label`.

    Only the rows in `keep` remain. A merged state with a finite `stay[label]` gets one more row,
    which pays that and ends: it stands for staying there forever.
    """
    stay = np.full(len(label), -np.inf) if stay is None else stay
    states, leader = np.arange(len(label)), np.full(len(stay), len(label))
    np.minimum.at(leader, label, states)
    leads = leader[label] == states  # nodes keep the order of their first states
    labels, node = label[leads], (np.cumsum(leads) - 1)[leader[label]]

    staying = np.flatnonzero(np.isfinite(stay[labels]))
    rows = np.flatnonzero(keep)
    owner = np.concatenate((node[model.states()[rows]], staying))
    order = np.argsort(owner, kind="stable")
    owner, origin = owner[order], np.concatenate((rows, np.full(len(staying), -1)))[order]

    widths = np.where(origin >= 0, np.diff(model.offsets)[origin], 1)
    offsets = np.concatenate(([0], np.cumsum(widths)))
    source = ranges(model.offsets[np.maximum(origin, 0)], widths)
    probability, reward = model.probability[source], model.reward[source]
    terminated = model.terminated[source]
    stays = offsets[:-1][origin < 0]
    probability[stays], reward[stays], terminated[stays] = 1.0, stay[labels[owner[origin < 0]]], True

    arrays = (
        np.searchsorted(owner, np.arange(len(labels) + 1)),
        offsets,
        probability,
        np.where(terminated, np.repeat(owner, widths), node[model.next_state[source]]).astype(np.uint32),
        reward,
        terminated,
        np.add.reduceat(probability * reward, offsets[:-1]),
        model.live[leads],
    )
    return Quotient(Model._make((*map(frozen, arrays), model.gamma, False)), node, origin)
