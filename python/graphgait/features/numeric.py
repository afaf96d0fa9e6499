"""A table's numeric columns: which are counts, and the others as dense blocks."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array, Matrix
from graphgait._core.sampling import sampled_rows
from graphgait.data.table import Numbers
from graphgait.features.scaling import Counts, count_columns

#: So many rows tell the shape of a column, or whether it is decisive.
SHAPE_ROWS = 4000


def as_sparse(numbers: Sequence[Numbers]) -> Matrix:
    """All numeric columns, without their zeros and blanks."""
    import scipy.sparse as sp

    blocks = [sp.csr_array(group.values, dtype=np.float64, copy=True) for group in numbers]
    x = blocks[0] if len(blocks) == 1 else sp.csr_array(sp.hstack(blocks, format="csr"))
    x.data[np.isnan(x.data)] = 0
    x.eliminate_zeros()
    return x


def split(numbers: Sequence[Numbers], width: int) -> tuple[Counts | None, Array]:
    """The columns that are taken together as counts, and the numbers of the others."""

    def mostly_zero(x: Matrix) -> int:
        if checks.is_sparse(x):
            return x.shape[1]
        return int(((x[sampled_rows(len(x), SHAPE_ROWS)] == 0).mean(axis=0) > 0.3).sum())

    if sum(mostly_zero(group.values) for group in numbers) >= 32:
        sample = as_sparse(numbers)
        chosen, others = count_columns(sample)
        if len(chosen):
            return Counts.fit(sample, chosen), others
    checks.count("the number of feature columns that are not counts", width, 0, 1 << 24)
    return None, np.arange(width)


def _groups(numbers: Sequence[Numbers], dense: Array) -> list[tuple[Matrix, slice]]:
    """Each group's columns that are among `dense`, and their positions there."""
    starts = list(accumulate((group.values.shape[1] for group in numbers), initial=0))
    cuts, found = dense.searchsorted(starts), []
    for group, start, first, stop in zip(numbers, starts, cuts, cuts[1:], strict=False):
        if stop > first:
            is_whole = stop - first == group.values.shape[1]
            found.append(
                (
                    group.values if is_whole else group.values[:, dense[first:stop] - start],
                    slice(first, stop),
                )
            )
    return found


def offsets_of(numbers: Sequence[Numbers], dense: Array) -> Array:
    """For each of the `dense` columns, what to subtract so that floats keep its integers."""
    offsets = np.zeros(len(dense), np.int64)
    for values, columns in _groups(numbers, dense):
        if values.dtype == np.int64:
            middle = np.sort(values, axis=0)[len(values) // 2]
            offsets[columns] = np.where(np.abs(middle) > 2**52, middle, 0)
    return offsets


def dense_blocks(
    numbers: Sequence[Numbers], dense: Array, offsets: Array
) -> list[tuple[Array, slice]]:
    """As `_groups`, in new float64 arrays and less their offsets."""
    blocks = []
    for values, columns in _groups(numbers, dense):
        values = values.toarray() if checks.is_sparse(values) else values
        values = values - offsets[columns] if offsets[columns].any() else values
        blocks.append((values.astype(np.float64), columns))
    return blocks
