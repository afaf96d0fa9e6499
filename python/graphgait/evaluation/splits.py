"""Labels as class numbers, and splits of the labelled nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait.tables import joining, labels
from graphgait.tables.frames import Frame
from graphgait.tables.selection import frame_ids


class Split(NamedTuple):
    """Three sets of nodes, as numbers or as boolean masks.

    Args:
        train: The probe learns from these.
        val: They choose its regularisation. If empty, a fifth of the training nodes stand in.
        test: They are scored.

    Example:
        >>> gg.evaluation.Split(train=[0, 1], val=[], test=[2]).test
        [2]
    """

    train: Array
    val: Array
    test: Array


def labelled(y: Array) -> Array:
    """Whether each node has a label.

    Args:
        y: As `read_labels` gives it.

    Example:
        >>> gg.evaluation.labelled(np.array([1, -1, 0])).tolist()
        [True, False, True]
    """
    return np.asarray(y.any(axis=1) if y.ndim == 2 else y >= 0)


def _of_frame(y: Any, ids: Array | None) -> Array:
    frame = Frame(y)
    ids_at, owners = frame_ids(frame, None, ids) if len(frame.names) > 1 else (None, None)
    owners = frame.index.row_ids(0) if owners is None and frame.index else owners
    ids = labels.ids_in_order(owners, ids, len(frame))
    columns = [c for c in range(len(frame.names)) if c != ids_at]
    is_numeric = not any(map(frame.is_text, columns))
    if is_numeric and (len(columns) == 1 or all(set(frame.cells(c)) <= {0, 1} for c in columns)):
        values = np.array([frame.cells(column) for column in columns], np.float64).T
        rows = (
            np.arange(len(values))
            if owners is None
            else node_ids.find(ids, joining.keys_among(owners, ids, None))
        )
        return np.where(rows[:, None] < 0, -1 if len(columns) == 1 else 0, values[rows])
    return labels.for_nodes(labels.of_frame(y, ids), ids)[0]


def as_labels(y: Any, ids: Array | None = None) -> Array:
    """Class numbers, or a boolean matrix. Labels that have ids are joined to `ids`."""
    if checks.is_frame(y) or checks.is_instance(y, "pandas", "Series"):
        y = _of_frame(y, ids)
    y = y.toarray() if checks.is_sparse(y) else checks.to_numpy(y)
    if y.ndim == 2 and y.shape[1] > 1:
        return y != 0
    if y.dtype.kind in "iuf":
        return checks.integers("y", np.nan_to_num(y.reshape(-1), nan=-1))
    return np.unique(y.reshape(-1), return_inverse=True)[1]


def random_splits(
    y: Any, train: float = 0.8, val: float = 0.0, runs: int = 10, seed: int | None = 0
) -> list[Split]:
    """Splits of the labelled nodes; what is not for training or validation is for testing.

    Args:
        y: The labels, as for `node_classification`.
        train, val: The two shares.
        runs: The number of splits.
        seed: None takes fresh entropy.

    Example:
        >>> (split,) = gg.evaluation.random_splits(np.arange(10) % 2, train=0.6, val=0.1, runs=1)
        >>> [len(nodes) for nodes in split]
        [6, 1, 3]
    """
    nodes = np.flatnonzero(labelled(as_labels(y)))
    shares = np.cumsum([checks.real("train", train, most=1), checks.real("val", val, most=1)])
    rng, cuts = np.random.default_rng(seed), np.round(shares * len(nodes)).astype(int)
    return [
        Split(*np.split(rng.permutation(nodes), cuts)) for _ in range(checks.count("runs", runs))
    ]


def checked_split(split: Sequence[Any], known: Array) -> Split:
    """The split as numbers of the nodes whose label is `known`."""
    parts = []
    for name, given in zip(Split._fields, split, strict=True):
        nodes = checks.to_numpy([] if given is None else given)
        nodes = checks.integers(name, np.flatnonzero(nodes) if nodes.dtype == bool else nodes)
        if len(nodes) and not 0 <= nodes.min() <= nodes.max() < len(known):
            raise ValueError(f"{name} holds a number that is not a node's")
        parts.append(nodes[known[nodes]])
    if len(parts[0]) < 2 or not len(parts[2]):
        raise ValueError("a split needs at least two labelled training nodes and one test node")
    if len(np.unique(np.concatenate(parts))) < sum(map(len, parts)):
        raise ValueError("a node appears twice in the split, so test labels could leak")
    return Split(*parts)
