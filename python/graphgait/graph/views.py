"""The rows of an edge table that make up a view: one relation, one direction, or the past."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array
from graphgait._core.messages import listing
from graphgait.graph.edge_table import EdgeTable


def find_relation(names: Sequence[str], relation: str) -> tuple[int, bool]:
    """Its place among the names, and whether a `~` asks for its reverse."""
    is_reverse = relation not in names and relation.startswith("~")
    if relation[is_reverse:] not in names:
        raise ValueError(
            f"{relation!r} is no relation of this graph, which has {listing(list(names)) or 'none'}"
        )
    return names.index(relation[is_reverse:]), is_reverse


def _in_the_unit_of(times: Array, name: str, value: Any, kind: Any) -> Any:
    """A moment or a span: a date or a duration for dates, and a number for numbers."""
    if times.dtype.kind != "M":
        checks.real(name, value, -np.inf)
        return value
    if isinstance(value, int | float):
        raise TypeError(f"the times are dates, so {name} cannot be the bare number {value}")
    return value.to_numpy() if hasattr(value, "to_numpy") else kind(value)


def is_before(times: Array, moment: Any) -> Array:
    """Whether each time is strictly earlier. An edge without one is."""
    return np.isnan(times) | (times < _in_the_unit_of(times, "the time", moment, np.datetime64))


def selected(
    edges: EdgeTable, relation: str | None, reverse: bool, before: Any, half_life: Any
) -> EdgeTable:
    """The plain edges of `Graph.view`."""
    is_kept, weights, times = np.ones(len(edges), bool), edges.weights, edges.times
    if relation is not None:
        column = edges.relations
        place, is_reverse = find_relation(
            [] if column is None else list(column.levels), str(relation)
        )
        assert column is not None
        is_kept, reverse = column.codes == place, reverse ^ is_reverse
    if before is not None or half_life is not None:
        if times is None:
            raise ValueError("this graph has no times; name their column with time=")
        is_timeless = np.isnan(times)
        now = (
            times[~is_timeless].max()
            if before is None
            else _in_the_unit_of(times, "before", before, np.datetime64)
        )
        is_kept &= is_timeless | (times < now) | (before is None)
    if half_life is not None and times is not None:
        span = _in_the_unit_of(times, "half_life", half_life, np.timedelta64)
        if not span > 0 * span:
            raise ValueError(f"half_life must be above 0, not {half_life}")
        ages = np.where(is_kept & ~is_timeless, (now - times) / span, 0)
        weights = 0.5**ages if weights is None else weights * 0.5**ages
    src, dst = (edges.dst, edges.src) if reverse else (edges.src, edges.dst)
    plain = replace(
        edges, src=src, dst=dst, weights=weights, times=None, relations=None, features=None
    )
    return plain.take(np.flatnonzero(is_kept))
