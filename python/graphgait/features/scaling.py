"""Numeric columns on one scale. Each is scaled on its own, so that a wild one harms no other."""

from dataclasses import dataclass

import numpy as np

from graphgait._core import threads
from graphgait._core.checks import Array, Matrix
from graphgait.storage.records import Record

#: A column's spread may be this many times above or below the typical one before it is rescaled.
SPREAD_RATIO = 3.0
#: A column is taken logarithmically if it reaches this many times further up than down.
SKEW_RATIO = 3.0
#: Of very wide counts, such as hashed words, only the most frequent columns are used.
MAX_COLUMNS = 1 << 16


def _quantile(ordered: Array, filled: Array, share: float) -> Array:
    """A quantile of sorted columns with their blanks last, rounded towards the middle."""
    steps = np.ceil(min(share, 1 - share) * (filled - 1)).clip(0, (filled - 1) // 2).astype(int)
    places = steps if share <= 0.5 else filled - 1 - steps
    return np.nan_to_num(ordered[places.clip(min=0), np.arange(len(filled))])


def _shapes(sample: Array) -> tuple[Array, ...]:
    """Each column's softness, lower and upper limit, centre and spread, and whether it varies."""
    ordered = np.sort(np.asfortranarray(sample), axis=0)
    filled = np.count_nonzero(~np.isnan(ordered), axis=0)
    low, middle, high = (_quantile(ordered, filled, share) for share in (0.05, 0.5, 0.95))
    has_three_values = np.count_nonzero(np.diff(ordered, axis=0) > 0, axis=0) > 1
    softness = np.zeros(len(filled))
    is_skewed = (low >= 0) & (high - middle > SKEW_RATIO * (middle - low)) & has_three_values
    for column in np.flatnonzero(is_skewed):
        positive = ordered[ordered[:, column] > 0, column]
        softness[column] = positive[len(positive) // 20]
        ordered[:, column] = np.arcsinh(ordered[:, column] / softness[column])

    # Values are clipped one range beyond the 5% and 95% quantiles, or further if those are equal.
    low, high = np.zeros((2, len(filled)))
    for share in (0.05, 0.01, 0.0):
        is_open = low == high
        low = np.where(is_open, _quantile(ordered, filled, share), low)
        high = np.where(is_open, _quantile(ordered, filled, 1 - share), high)
    width = high - low
    varies = width > 1e-14 * np.abs(high)
    unit = np.where(varies, width, 1)
    with np.errstate(over="ignore"):
        clipped = ((ordered - low) / unit).clip(-1, 2)
    mean = np.nansum(clipped, axis=0) / filled.clip(min=1)
    deviation = np.sqrt(np.nansum((clipped - mean) ** 2, axis=0) / filled.clip(min=1))
    spread = unit * deviation.clip(min=0.1)  # a rare flag is not blown up
    return softness, low - width, high + width, low + unit * mean, spread, varies


def _places(columns: Array, x: Matrix) -> Array:
    """For each entry of sparse rows, its column's place among the ascending `columns`."""
    if x.shape[1] > x.nnz:
        return columns.searchsorted(x.indices)
    return columns.searchsorted(np.arange(x.shape[1]))[x.indices]


@dataclass(frozen=True, eq=False)
class Scaling(Record, tag="scaling"):
    """For each column: an optional logarithm, a fence, a centre and a scale."""

    #: `asinh(x / softness)` is taken where this is above 0.
    softness: Array
    low: Array
    high: Array
    centre: Array
    scale: Array

    def __post_init__(self) -> None:
        shape = (len(self.scale),)
        self.require_shapes(softness=shape, low=shape, high=shape, centre=shape, scale=shape)

    @classmethod
    def fit(cls, sample: Array) -> Scaling:
        """From float64 rows, in which NaN is a blank."""
        blocks = np.array_split(sample, sample.size // 2**18 + 1, axis=1)
        softness, low, high, centre, spread, varies = map(
            np.concatenate, zip(*threads.each(_shapes, blocks), strict=True)
        )
        typical = np.exp(np.median(np.log(spread[varies]))) if varies.any() else 1.0
        wanted = (spread / typical).clip(1 / SPREAD_RATIO, SPREAD_RATIO)
        return cls(softness, low, high, centre, varies * wanted / spread)

    def apply(self, values: Array, columns: slice) -> Array:
        """Some of the columns, changed in place. A blank stays NaN."""
        for column in np.flatnonzero(self.softness[columns]):
            values[:, column] = np.arcsinh(values[:, column] / self.softness[columns][column])
        np.maximum(values, self.low[columns], out=values)
        np.minimum(values, self.high[columns], out=values)
        values -= self.centre[columns]
        values *= self.scale[columns]
        return values


def count_columns(sample: Matrix) -> tuple[Array, Array]:
    """A sparse sample's used columns: those that are like a bag of words, and the others.

    They are at least 32, never negative, and mostly zero. Where a row has several of them, as
    text does, the frequent words belong to them too.
    """
    rows, width = sample.shape
    used, frequency = np.unique(sample.indices, return_counts=True)
    can_be = frequency < rows
    if width <= 4096:  # more could not be taken one by one, whatever their signs
        can_be[used.searchsorted(sample.indices[sample.data < 0])] = False
    chosen = can_be & (frequency < 0.25 * rows)
    if frequency[chosen].sum() > 3 * rows or width > 4096:
        chosen = can_be
    size = width - np.count_nonzero(~chosen)
    chosen &= size >= 32 and frequency[chosen].sum() < 0.25 * rows * size
    return used[chosen], used[~chosen].astype(np.int64)


@dataclass(frozen=True, eq=False)
class Counts(Record, tag="counts"):
    """Columns that are weighted by inverse document frequency, in rows of one length."""

    #: Ascending.
    columns: Array
    scale: Array
    length: float

    def __post_init__(self) -> None:
        self.require_shapes(columns=(None,), scale=(len(self.columns),))

    @classmethod
    def fit(cls, sample: Matrix, allowed: Array) -> Counts:
        """The most frequent of a sparse sample's `allowed` columns, each over its typical entry.

        Beside other columns they weigh as much as the entries of an average row would.
        """
        rows = sample.shape[0]
        columns, frequency = np.unique(sample.indices, return_counts=True)
        typical = (
            np.bincount(_places(columns, sample), np.abs(sample.data), len(columns)) / frequency
        )
        # Rarity says little while there are few rows to be rare in.
        idf = (1 + np.log(rows / frequency)) ** (rows / (rows + 500))
        usable = columns.searchsorted(allowed)
        kept = np.sort(usable[np.argsort(-frequency[usable], kind="stable")[:MAX_COLUMNS]])
        length = np.sqrt(max(frequency[kept].sum() / rows, 1))
        return cls(columns[kept].astype(np.int64), idf[kept] / typical[kept], float(length))

    def apply(self, x: Matrix) -> Matrix:
        """The weighted columns of sparse rows."""
        import scipy.sparse as sp

        places = _places(self.columns, x).clip(max=len(self.columns) - 1)
        values = np.where(self.columns[places] == x.indices, x.data * self.scale[places], 0)
        rows = np.repeat(np.arange(x.shape[0]), np.diff(x.indptr))
        values *= (
            self.length
            / np.sqrt(np.bincount(rows, values * values, x.shape[0])).clip(min=1e-300)[rows]
        )
        return sp.csr_array(
            (values.astype(np.float32), places, x.indptr), (x.shape[0], len(self.columns))
        )


@dataclass(frozen=True, eq=False)
class RowTotal(Record, tag="row_total"):
    """The logarithm of a row's sum of counts, such as a text's length. `Counts` divides it out."""

    centre: float
    scale: float

    @staticmethod
    def logarithms(x: Matrix, columns: Array) -> Array:
        """For some columns of sparse rows."""
        return np.log1p(abs(x[:, columns]).sum(axis=1, dtype=np.float64))

    @classmethod
    def fit(cls, logarithms: Array, variance: float) -> RowTotal:
        """With about this variance. Totals that hardly vary are not scaled up."""
        return cls(float(logarithms.mean()), float(variance**0.5 / (logarithms.std() + 0.05)))
