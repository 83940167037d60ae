"""Merging each end component into one state."""

from typing import NamedTuple

import numpy as np

from gridmdp_envs.model.arrays import Bools, Floats, Ints
from planners.kernels.model import Model
from planners.kernels.rows import sealed, with_rows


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

    first_row = np.concatenate(([0], np.cumsum(np.bincount(owner, minlength=len(labels)))))
    merged = with_rows(model, origin, first_row)
    stays = merged.offsets[:-1][origin < 0]
    merged.next_state[:] = node[merged.next_state]
    merged.probability[stays], merged.terminated[stays] = 1.0, True
    merged.reward[stays], merged.next_state[stays] = stay[labels[owner[origin < 0]]], owner[origin < 0]
    R = merged.per_row(np.add, merged.probability * merged.reward)
    return Quotient(sealed(merged._replace(R=R, live=model.live[leads])), node, origin)
