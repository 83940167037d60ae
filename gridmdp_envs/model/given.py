"""Arrays as users hold them: tensors, masked arrays, and pandas objects, which go by their labels."""

import sys
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from gridmdp_envs.model.names import Names, Numbers, quoted


def is_pandas(given: object) -> bool:
    """Whether `given` is a Series or a DataFrame."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(given, pandas.Series | pandas.DataFrame)


def plain(given: Any, what: str, *axes: Names, masked: float | None = None) -> Any:
    """`given` in a form of which `np.asarray` keeps the meaning.

    The labels of a pandas object are among `axes`, or else are numbers. A masked entry becomes
    `masked`, and is refused if that is `None`.
    """
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(given, torch.Tensor):
        tensor = given.detach().cpu()
        if tensor.layout != torch.strided:
            tensor = tensor.to_sparse_coo().coalesce()
            return coo_array((plain(tensor.values(), what), tuple(tensor.indices().numpy())), tensor.shape)
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    if isinstance(given, np.ma.MaskedArray):
        if not np.ma.is_masked(given):
            return given.data
        if masked is None:
            entry = np.argwhere(given.mask)[0].tolist()
            raise ValueError(f"{what} is masked at {entry}: say what that means, with .filled(value)")
        return np.ma.filled(given.astype(float), masked)
    if is_pandas(given):
        names = (*axes, *map(Numbers, given.shape[len(axes) :]))
        orders = (_order(labels, known, what) for labels, known in zip(given.axes, names, strict=False))
        return given.to_numpy()[np.ix_(*orders)]
    if isinstance(given, list | tuple) and len(given) and not np.isscalar(given[0]):
        return [plain(part, what, *axes[1:], masked=masked) for part in given]
    return given


def _order(labels: Any, names: Names, what: str) -> Any:
    """Where each of `names` is among the `labels` of a pandas axis."""
    numbers = [names.find(label) for label in labels]
    if None in numbers:
        raise ValueError(
            f"{what} has the label {quoted(labels[numbers.index(None)])}, which is not among {names!r}."
            " To go by position, pass its .to_numpy()"
        )
    times = np.bincount(np.array(numbers, int), minlength=len(names))
    if (times != 1).any():
        number = int((times != 1).argmax())
        raise ValueError(f"{what} has the label {quoted(names[number])} {times[number]} times, not once")
    return np.argsort(np.array(numbers, int))
