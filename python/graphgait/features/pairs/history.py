"""A log's events in a link model's index.

Time is counted in events, so its unit does not matter. A node's *step* counts its own distinct
times. `DIRECTION` is `out`, and in a directed graph also `in`.

| Matrix | A node's row |
| --- | --- |
| `DIRECTION.count`, `DIRECTION.decayed_N` | Its events with each other node, plain and decayed |
| `DIRECTION.first`, `DIRECTION.last`, `DIRECTION.step` | When those began and ended |
| `DIRECTION.value_N` | The sums of their edge features |
| `DIRECTION.activity` | Each of those over all its events |
| `follows`, `precedes` | The targets that came soon after it in a history, and soon before |
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphgait._core.checks import Array
from graphgait.features.pairs.clock import Clock
from graphgait.features.pairs.formulas import Links
from graphgait.features.pairs.graphs import as_ends, as_keys, run_starts, stable_order
from graphgait.features.pairs.index import PairIndex, as_dense
from graphgait.features.pairs.programs import rows_of
from graphgait.features.pairs.tables import Dense, Patched, Rows, Sparse

#: A target follows another if it is at most this many events later in a source's history.
FOLLOWING = 5
#: Only so many of the latest events count for what follows what.
FOLLOWING_EVENTS = 2**21
#: How the values of several events combine, if they do not add up.
_COMBINED = {"first": np.minimum, "last": np.maximum, "step": np.maximum}


class Events(NamedTuple):
    """Rows of a log."""

    src: Array
    dst: Array
    #: On the `Clock`.
    ticks: Array
    #: A row of prepared edge features for each.
    values: Array

    def take(self, rows: Array) -> Events:
        """Some of them."""
        return Events(*(column[rows] for column in self))

    def reversed(self) -> Events:
        """With the ends exchanged."""
        return self._replace(src=self.dst, dst=self.src)

    def both_ways(self) -> Events:
        """Each one, and its reverse unless it is a self-loop."""
        back = self.reversed().take(self.src != self.dst)
        return Events(*map(np.concatenate, zip(self, back, strict=True)))


def directions(index: PairIndex) -> list[str]:
    """The last is the one in which a node is a target."""
    return ["out", "in"] if index.directed else ["out"]


def _steps(events: Events) -> Array:
    """From 1 for each source. The events are by source and then by time."""
    steps = run_starts(events.src, events.ticks).cumsum()
    return steps + 1 - np.maximum.accumulate(np.where(run_starts(events.src), steps, 0))


def _in_order(events: Events) -> Events:
    """By source and time. Ties go by a hash of the target, so the rows' order does not count."""
    scrambled = events.dst.astype(np.uint32) * np.uint32(0x9E3779B1)
    order = np.argsort(events.ticks.astype(np.int64) << 32 | scrambled)
    return events.take(order[stable_order(events.src[order])])


def _columns(events: Events, steps: Array, clock: Clock) -> dict[str, Array]:
    ticks = events.ticks
    moments, ones = ticks.astype(np.float32), np.broadcast_to(np.float32(1), ticks.shape)
    columns = {"count": ones, "first": moments, "last": moments, "step": steps}
    columns |= {f"decayed_{i}": clock.weights(ticks, half) for i, half in enumerate(clock.halves)}
    columns |= {f"value_{i}": values for i, values in enumerate(events.values.T)}
    return {name: values.astype(np.float32, copy=False) for name, values in columns.items()}


def _combined(name: str, values: Array, starts: Array) -> Array:
    return _COMBINED.get(name, np.add).reduceat(values, starts) if len(starts) else values


def _by_pair(
    height: int, rows: Array, targets: Array, columns: dict[str, Array]
) -> tuple[dict[str, Rows], Dense]:
    """A matrix for each column, and each row's activity."""
    keys = as_keys(rows, targets)
    order = np.argsort(keys, kind="stable")
    (starts,) = np.nonzero(run_starts(keys := keys[order]))
    rows, targets = as_ends(keys[starts])
    pattern = Rows.of_lengths(np.bincount(rows, minlength=height), targets, None)
    matrices, activity = {}, {"partners": pattern.lengths.astype(np.float32)}
    (active,) = np.nonzero(pattern.lengths)
    for name, values in columns.items():
        values = _combined(name, values[order], starts)
        matrices[name], activity[name] = (
            replace(pattern, values=values),
            np.zeros(height, np.float32),
        )
        activity[name][active] = _combined(name, values, pattern.indptr[active])
    return matrices, as_dense(activity)


def _transitions(src: Array, dst: Array, steps: Array, is_counted: Array) -> tuple[Array, ...]:
    """Each target, one that came soon after it in a counted event, and a weight. The events are by
    source and then by step."""
    found = []
    for gap in range(1, FOLLOWING + 1):
        early, late = slice(None, -gap), slice(gap, None)
        follows = (src[early] == src[late]) & (steps[early] < steps[late]) & is_counted[late]
        (rows,) = np.nonzero(follows & (dst[early] != dst[late]))
        found.append((dst[rows], dst[rows + gap], np.full(len(rows), 1 / gap, np.float32)))
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _acts(index: PairIndex, nodes: Array) -> Array:
    """The order in which users come to an item says nothing, so its history has no transitions."""
    return index.values(index.column("plain.degrees", "is_right"), nodes) == 0


def by_direction(events: Events, directed: bool) -> dict[str, Events]:
    """For each of the `directions`, the events with the node whose rows hold them first."""
    return {"out": events, "in": events.reversed()} if directed else {"out": events.both_ways()}


def with_history(index: PairIndex, events: Events, clock: Clock) -> PairIndex:
    """With all matrices of this module, from a whole log."""
    matrices: dict[str, Patched] = {}
    unordered = by_direction(events, index.directed)
    for direction in directions(index):
        steps = _steps(own := _in_order(unordered.pop(direction))).astype(np.float32)
        if direction == "out":
            is_counted = (own.ticks >= clock.now - FOLLOWING_EVENTS) & _acts(
                index, np.arange(index.size)
            )[own.src]
            follows = Rows.of_entries(
                index.size, *_transitions(own.src, own.dst, steps, is_counted)
            )
            matrices["follows"], matrices["precedes"] = map(
                Sparse.of, (follows, follows.transposed())
            )
        pairs, activity = _by_pair(index.size, own.src, own.dst, _columns(own, steps, clock))
        matrices |= {f"{direction}.{name}": Sparse.of(rows) for name, rows in pairs.items()}
        matrices[f"{direction}.activity"] = activity
    return _at(index.having(matrices), clock)


def with_events(
    index: PairIndex, events: Events, clock: Clock, only: int | None = None
) -> PairIndex:
    """With more events, as each node's latest steps. `only` is as for `updates.with_arcs`."""
    index = _on_clock(index, clock)
    for direction, own in by_direction(events, index.directed).items():
        own = _in_order(own if only is None else own.take(own.src == only))
        if not len(own.src):
            continue
        nodes, rows = np.unique(own.src, return_inverse=True)
        steps = _steps(own) + index.values(index.column(f"{direction}.activity", "step"), own.src)
        if direction == "out" and only is None:
            index = _with_transitions(index, nodes, rows, own.dst, steps)
        columns = _columns(own, steps, index.clock or clock)
        old = {name: index.sparse[f"{direction}.{name}"].take(nodes) for name in columns}
        columns = {name: np.append(old[name].weights, columns[name]) for name in columns}
        ends = np.append(old["count"].owners(), rows), np.append(old["count"].indices, own.dst)
        pairs, activity = _by_pair(len(nodes), *ends, columns)
        index = index.replaced(f"{direction}.activity", nodes, activity.base)
        for name, new in pairs.items():
            index = index.replaced(f"{direction}.{name}", nodes, new)
    return index


def _with_transitions(
    index: PairIndex, nodes: Array, rows: Array, dst: Array, steps: Array
) -> PairIndex:
    """The new events follow each other, and their sources' latest targets."""
    latest = rows_of(Links("out.step").row.largest(FOLLOWING), index, nodes)
    is_new = np.arange(len(latest.indices) + len(rows)) >= len(latest.indices)
    rows, dst = np.append(latest.owners(), rows), np.append(latest.indices, dst)
    order = np.lexsort((steps := np.append(latest.weights, steps), rows))
    is_counted = is_new & _acts(index, nodes)[rows]
    early, late, weights = _transitions(rows[order], dst[order], steps[order], is_counted[order])
    follows = index.sparse["follows"].added(early, late, weights)
    return index.having(
        {"follows": follows, "precedes": index.sparse["precedes"].added(late, early, weights)}
    )


def _at(index: PairIndex, clock: Clock) -> PairIndex:
    return replace(index.having({"clock": clock.as_matrix()}), clock=clock)


def _on_clock(index: PairIndex, clock: Clock) -> PairIndex:
    """Later events get ever larger weights. Before those could overflow, all are scaled down."""
    if clock.now - clock.origin < 24 * min(clock.halves):
        return _at(index, clock)
    factors = {f"decayed_{i}": np.float32(clock.factor(h)) for i, h in enumerate(clock.halves)}
    matrices: dict[str, Patched] = {}
    every = np.arange(index.size)
    for direction in directions(index):
        for name, factor in factors.items():
            rows = index.sparse[f"{direction}.{name}"].take(every)
            matrices[f"{direction}.{name}"] = Sparse.of(replace(rows, values=rows.weights * factor))
        table = index.dense[f"{direction}.activity"]
        scaled = table.take(every) * np.float32([factors.get(name, 1) for name in table.names])
        matrices[f"{direction}.activity"] = Dense.of(scaled, table.names)
    return _at(index.having(matrices), replace(clock, origin=clock.now))
