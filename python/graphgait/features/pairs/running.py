"""A log's totals as they stood at any tick: what an index of the earlier events would hold."""

import numpy as np

from graphgait._core.checks import Array
from graphgait.features.pairs.clock import Clock
from graphgait.features.pairs.graphs import as_keys


class Running:
    """Running totals of the events that share a key, such as a node or a pair, for some questions.

    Each question is a key and a tick, and is about that key's strictly earlier events.
    `ties` orders the events of one time, for `draw`.
    """

    def __init__(
        self,
        keys: Array,
        ticks: Array,
        asked_keys: Array,
        asked_ticks: Array,
        clock: Clock,
        ties: Array | None = None,
    ) -> None:
        distinct, asked = np.unique(asked_keys, return_inverse=True)
        (rows,) = np.nonzero(np.isin(keys, distinct))
        by_time = as_keys(distinct.searchsorted(keys[rows]), ticks[rows])
        order = np.argsort(by_time) if ties is None else np.lexsort((ties[rows], by_time))
        self.rows, self.ticks, by_time = rows[order], ticks[rows][order], by_time[order]
        self.start, self.stop = (
            by_time.searchsorted(as_keys(asked, t)) for t in (0 * asked_ticks, asked_ticks)
        )
        self.asked_ticks, self.clock = asked_ticks, clock

    def _sums(self, half: float) -> Array:
        return np.append(0, np.exp2((self.ticks - self.clock.origin) / half).cumsum())

    def totals(self) -> dict[str, Array]:
        """Columns of `DIRECTION.activity`, as if each question's tick were the clock's origin."""
        count, shift = self.stop - self.start, self.clock.origin - self.asked_ticks
        last = np.append(0, self.ticks)[self.stop]
        columns = {"count": count, "last": np.where(count > 0, last + shift, 0)}
        for i, half in enumerate(self.clock.halves):
            sums = self._sums(half)
            columns[f"decayed_{i}"] = (sums[self.stop] - sums[self.start]) * np.exp2(shift / half)
        return {name: values.astype(np.float32) for name, values in columns.items()}

    def draw(self, half: float, rng: np.random.Generator) -> Array:
        """For each question, one of its events in proportion to their decayed weights; or -1."""
        sums = self._sums(half)
        drawn = rng.uniform(sums[self.start], sums[self.stop])
        places = sums.searchsorted(drawn, "right").clip(self.start + 1, self.stop)
        return np.where(self.start < self.stop, np.append(-1, self.rows)[places], -1)
