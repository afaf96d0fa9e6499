"""What temporal and metapath walks take in place of a graph's own arcs."""

from collections.abc import Sequence
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from graphgait import _native
from graphgait._core import checks
from graphgait._core.checks import Array
from graphgait._core.messages import warn
from graphgait.graph import Graph
from graphgait.graph.edge_table import timed

_made: WeakKeyDictionary[Graph, dict[bool, _native.Timeline]] = WeakKeyDictionary()


def _timeline(g: Graph, skip_loops: bool = False) -> _native.Timeline:
    """It is made once for each graph."""
    rows, made = timed(g.edge_table), _made.setdefault(g, {})
    skip_loops = skip_loops and g.num_self_loops > 0
    if skip_loops not in made:
        assert rows.times is not None
        is_timeless = np.isnan(rows.times)
        if is_timeless.any():
            warn(f"temporal walks leave out {is_timeless.sum():,} edges that have no time")
        if (is_left_out := is_timeless | (skip_loops & (rows.src == rows.dst))).any():
            rows = rows.take(np.flatnonzero(~is_left_out))
        arcs = rows if g.directed else rows.as_arcs(np.zeros(len(rows), bool))
        assert arcs.times is not None
        order = np.argsort(arcs.times, kind="stable")
        times = arcs.times[order]
        moments = np.cumsum(times != np.roll(times, 1), dtype=np.int64)
        ends = checks.clean(arcs.src[order], np.int32), checks.clean(arcs.dst[order], np.int32)
        # In units of the largest, no sum overflows.
        weights = arcs.weights
        weights = None if weights is None else weights[order] / (weights.max(initial=0) or 1.0)
        made[skip_loops] = _native.Timeline(g.num_nodes, ends, moments, weights)
    return made[skip_loops]


def as_metapath(metapath: Sequence[str] | str | None) -> tuple[str, ...] | None:
    """Its relations. One text may list them with commas."""
    if metapath is None:
        return None
    names = (
        [name.strip() for name in metapath.split(",")] if isinstance(metapath, str) else metapath
    )
    if not len(names):
        raise ValueError("a metapath needs at least one relation")
    return tuple(map(str, names))


def route(
    g: Graph, temporal: bool, metapath: Sequence[str] | None, skip_loops: bool = False
) -> _native.Timeline | list[_native.Csr] | None:
    """As the kernel takes it; None for walks on the graph's own arcs."""
    if metapath is None:
        return _timeline(g, skip_loops) if temporal else None
    if temporal:
        raise ValueError("a walk follows either time or a metapath")
    if found := gap(g, metapath):
        raise ValueError(
            f"no edge of {found[1]!r} starts where one of {found[0]!r} ends; a ~ before a relation "
            "follows it against its direction"
        )
    return [g.view(name).native for name in metapath]


def gap(g: Graph, metapath: Sequence[str]) -> tuple[str, str] | None:
    """Two relations in a row that no walk can join, if there are any."""
    for before, after in dict.fromkeys(pairwise(metapath)):
        starts, ends = g.view(after).indptr, g.view(before).indices
        if not any((starts[own + 1] > starts[own]).any() for own in (ends[:64], ends)):
            return before, after
    return None


def first_nodes(g: Graph, metapath: Sequence[str]) -> Array:
    """The nodes of the types that its first relation starts from, or else that have it."""
    has_edge, types = np.diff(g.view(metapath[0]).indptr) > 0, g.nodes.codes
    return np.flatnonzero(has_edge if types is None else np.isin(types, np.unique(types[has_edge])))
