"""A log's time, counted in events."""

from dataclasses import dataclass, replace

import numpy as np

from graphgait._core.checks import Array
from graphgait.features.pairs.tables import Rows, Sparse
from graphgait.graph.edge_table import ticks_of
from graphgait.storage.records import Record

#: Counts decay by half over these shares of the fitted log's events.
HALF_LIVES = (0.01, 0.05, 0.25)
#: So many of the log's times are kept, to place a row that arrives late.
LANDMARKS = 256


def _as_numbers(times: Array) -> Array:
    if times.dtype.kind == "M":
        return (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return times.astype(float)


@dataclass(frozen=True, eq=False)
class Clock(Record, tag="clock"):
    """A tick is one event."""

    #: The events of the fitted log.
    length: int
    #: The half-lives, in ticks.
    halves: tuple[float, ...]
    #: Later than all events.
    now: int
    #: The tick at which an event's decayed weight is 1.
    origin: int
    #: Some of the times as numbers, ascending, and their ticks. Empty if times are mere positions.
    times: Array
    ticks: Array
    has_dates: bool
    #: The usual ticks between two events of one source.
    gap: int
    #: Events from this tick on came in small updates, as a stream's do.
    streamed: int

    @classmethod
    def of(cls, times: Array | None, ticks: Array, sources: Array) -> Clock:
        """At the end of a log."""
        length, order = len(ticks), np.zeros(0, np.int64)
        if times is not None:
            order = np.argsort(ticks)[np.isnan(times).sum() :]
            order = order[np.linspace(0, len(order) - 1, LANDMARKS).astype(int)]
        numbers = np.zeros(0) if times is None else _as_numbers(times[order])
        halves = tuple(max(share * length, 1.0) for share in HALF_LIVES)
        has_dates = times is not None and times.dtype.kind == "M"
        now, gap = length + 1, int(np.count_nonzero(np.bincount(sources)))
        return cls(length, halves, now, now, numbers, ticks[order], has_dates, gap, now)

    def at(self, now: int) -> Clock:
        """As it stood earlier."""
        return replace(self, now=now, origin=now, streamed=now)

    def advanced(self, times: Array) -> tuple[Clock, Array]:
        """After more events; and their ticks."""
        now, is_small = self.now + len(times), len(times) <= self.halves[0]
        later = replace(self, now=now, streamed=self.streamed if is_small else now)
        ticks = self.now - 1 + ticks_of(times)
        if not len(self.times) or np.isnan(times).all():
            return later, ticks
        if (times.dtype.kind == "M") != self.has_dates:
            kind = "dates" if self.has_dates else "numbers"
            raise ValueError(f"the fitted times are {kind}, and the new ones are not")
        numbers = np.nan_to_num(_as_numbers(times), nan=self.times[0])
        is_late = numbers <= self.times[-1]
        ticks[is_late] = np.interp(numbers[is_late], self.times, self.ticks)
        if is_late.all():
            return later, ticks
        kept = slice(None, None, 1 + len(self.times) // (2 * LANDMARKS))
        times, marks = (
            np.append(self.times[kept], numbers.max()),
            np.append(self.ticks[kept], ticks.max()),
        )
        return replace(later, times=times, ticks=marks), ticks

    def of_basket(self, count: int) -> Array:
        """Ticks for events whose order alone is known: at the usual pace, up to now."""
        gap = max(min(self.gap, self.length // max(count, 1)), 1)
        return (self.now - gap * np.arange(count, 0, -1) + gap // 2).clip(min=1)

    def weights(self, ticks: Array, half: float) -> Array:
        """As they are stored. The floor keeps their products among the normal floats."""
        return np.exp2(((ticks - self.origin) / half).clip(min=-40)).astype(np.float32)

    def as_matrix(self) -> Sparse:
        """`now`, `streamed` and each `factor`, a row each. So no formula changes with the time."""
        values = np.array([self.now, self.streamed, *map(self.factor, self.halves)], np.float32)
        return Sparse.of(Rows(np.arange(len(values) + 1), np.zeros(len(values), np.int32), values))

    def factor(self, half: float) -> float:
        """From stored weights to those of now."""
        return float(np.exp2((self.origin - self.now) / half))
