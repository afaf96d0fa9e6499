"""Products and principal components, in blocks of rows that threads share.

The blocks do not depend on the number of threads, so neither do the results.
"""

from collections.abc import Callable, Iterator, Sequence
from operator import call
from typing import Any

import numpy as np

from graphgait import _native
from graphgait._core import checks, threads, workspace
from graphgait._core.checks import Array, Matrix

Operator = Callable[[Array], Array]
#: Sparse products are fastest for this many columns, whose rows stay in the cache.
PANEL = 64


def row_blocks(rows: int, width: int, cells: int = 1 << 22) -> Iterator[slice]:
    """Slices that keep temporary arrays small."""
    step = max(cells // max(width, 1), 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def widened(block: Array) -> Array:
    """Rows in float32. A uint16 array holds bfloat16 values: the upper halves of floats."""
    if block.dtype != np.uint16:
        return block
    return np.left_shift(block, np.uint32(16), dtype=np.uint32).view(np.float32)


def narrowed(block: Array) -> Array:
    """The nearest bfloat16 values, as `widened` takes them."""
    values = checks.clean(block, np.float32).view(np.uint32) + np.uint32(0x8000)
    values >>= np.uint32(16)
    return values.astype(np.uint16)


def by_blocks(
    rows: int, width: int, block: Callable[[slice], Array], work: int = 0, compact: bool = False
) -> Array:
    """The float32 matrix whose rows `block` makes, a slice at a time and in parallel.

    `work` is the width of what `block` reads, if that is wider than the result. With `compact`,
    the matrix is kept in bfloat16, which halves its memory. In a workspace it is read-only.
    """
    made = (lambda rows: narrowed(block(rows))) if compact else block
    dtype, slices = np.uint16 if compact else np.float32, _slices(rows, max(width, work))
    if width and (files := workspace.current(rows)):
        return files.made([workspace.Matrix((rows, width), dtype, made, list(slices))])[0]
    return _filled((rows, width), dtype, made, slices)


def in_memory(rows: int, width: int, block: Callable[[slice], Array], work: int = 0) -> Array:
    """As `by_blocks`, but never in a workspace."""
    return _filled((rows, width), np.float32, block, _slices(rows, max(width, work)))


def _slices(rows: int, width: int) -> Iterator[slice]:
    return row_blocks(rows, int(np.clip(width, 32, 512)), 1 << 18)


def _filled(
    shape: tuple[int, int], dtype: Any, block: Callable[[slice], Array], slices: Iterator[slice]
) -> Array:
    size = float(np.dtype(dtype).itemsize) * shape[0] * shape[1]
    _native.ensure_memory(size, f"a matrix of {shape[0]:,} × {shape[1]:,}")
    out = np.empty(shape, dtype)

    def fill(rows: slice) -> None:
        out[rows] = block(rows)

    threads.each(fill, slices)
    return out


def gathered(block: Array, rows: Array | slice) -> Array:
    """Some rows in float32, in a new matrix."""
    numbers = np.arange(*rows.indices(len(block))) if isinstance(rows, slice) else rows
    return in_memory(len(numbers), block.shape[1], lambda some: widened(block[numbers[some]]))


def side_by_side(blocks: Sequence[Array], weights: Sequence[float], rows: slice | Array) -> Array:
    """Some rows of the blocks, each times its weight, in one float32 matrix."""
    blocks = [block[rows] for block in blocks]
    out, first = np.empty((len(blocks[0]), sum(b.shape[1] for b in blocks)), np.float32), 0
    for block, weight in zip(blocks, weights, strict=True):
        np.multiply(widened(block), np.float32(weight), out=out[:, first : first + block.shape[1]])
        first += block.shape[1]
    return out


def times(a: Matrix, b: Array) -> Array:
    """`a @ b` for dense float32 `b`."""
    if checks.is_sparse(a):
        return operator(a)(b)
    return in_memory(len(a), b.shape[1], lambda rows: a[rows] @ b, a.shape[1])


def inner(a: Array, b: Array) -> Array:
    """`a.T @ b` for dense arrays with the same rows, in float64."""
    return _summed(lambda rows: a[rows].T @ b[rows], len(a))


def _summed(term: Callable[[slice], Array], rows: int) -> Array:
    """The sum of a term for each block of rows, in float64."""
    first, *others = threads.each(term, row_blocks(max(rows, 1), 1, max(-(-rows // 16), 512)))
    total = first.astype(np.float64)
    for more in others:
        total += more
    return total


def operator(a: Matrix) -> Operator:
    """`x -> a @ x` for dense float32 `x`; in the kernel if `a` is sparse."""
    if not checks.is_sparse(a):
        return lambda x: times(a, x)
    parts = checks.csr_parts(a.tocsr(), np.float32)
    return lambda x: _native.sparse_times_dense(parts, checks.clean(x, np.float32), threads.count())


def unit_rows(z: Array, shortest: float = 1e-12) -> Array:
    """Scales each row to length 1, in place. One below `shortest` is only divided by that."""
    z /= np.sqrt(np.einsum("ij,ij->i", z, z)).clip(min=shortest)[:, None]
    return z


def orthonormal(y: Array) -> Array:
    """A basis of the columns' span. Directions lost in rounding come out near zero."""
    gram, identity = inner(y, y), np.eye(y.shape[1])
    gram += identity * (1e-6 * np.abs(gram).sum(axis=1).max() + 1e-30)
    try:
        factor = np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        # Equal rows round alike, so their errors add up. The lowest eigenvalue shows how far.
        lowest, *_, highest = np.linalg.eigvalsh(gram)
        factor = np.linalg.cholesky(gram + identity * (2 * abs(lowest) + 1e-6 * highest))
    return times(y, np.linalg.inv(factor).T.astype(np.float32))


def leading_eigenpairs(
    apply: Operator, size: int, count: int, rounds: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The largest eigenvalues of a positive semidefinite operator, descending, and their vectors.

    Subspace iteration; exact where the operator is not much larger than the subspace.
    """
    if size <= 2 * count:
        return eigenpairs(apply(np.eye(size, dtype=np.float32)), count)
    basis = rng.standard_normal((size, count + 16), dtype=np.float32)
    for _ in range(rounds):
        basis = orthonormal(apply(basis))
    basis = orthonormal(basis)
    values, rotation = eigenpairs(inner(basis, apply(basis)), count)
    return values, times(basis, rotation)


def principal_axes(
    x: Matrix | list[Matrix],
    count: int,
    rng: np.random.Generator,
    rounds: int = 3,
    single: bool = False,
) -> tuple[Array, Array, Array]:
    """The mean row, and the variances and axes of up to `count` principal components.

    A list is a matrix's blocks of columns, some dense and some sparse. A wide or sparse one takes
    `rounds` of subspace iteration. `single` is as for `eigenpairs`.
    """
    blocks = x if isinstance(x, list) else [x]
    n, width = blocks[0].shape[0], sum(block.shape[1] for block in blocks)
    mean = np.concatenate([b.mean(axis=0, dtype=np.float64) for b in blocks], dtype=np.float32)
    if any(map(checks.is_sparse, blocks)) or width > max(3 * count, 1536):
        variances, axes = leading_eigenpairs(_covariance(blocks, mean), width, count, rounds, rng)
    else:

        def products(rows: slice) -> Array:
            centred = np.hstack([block[rows] for block in blocks])
            centred -= mean
            return centred.T @ centred

        variances, axes = eigenpairs(_summed(products, n) / n, count, single)
    # Beyond the rank there is only rounding noise.
    kept = max(min(np.count_nonzero(variances > 1e-7 * variances[0]), n - 1), 1)
    return mean, variances[:kept], np.ascontiguousarray(axes[:, :kept])


def _covariance(blocks: Sequence[Matrix], mean: Array) -> Operator:
    """`v -> covariance @ v` for a matrix's blocks of columns."""
    forward, backward = [operator(b) for b in blocks], [operator(b.T) for b in blocks]
    cuts = np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int)

    def of_panel(v: Array) -> Array:
        scores, *others = map(call, forward, np.split(v, cuts), strict=True)
        for more in others:
            scores += more
        scores -= mean @ v
        return np.vstack([times(scores) for times in backward]) / np.float32(len(scores))

    if not any(map(checks.is_sparse, blocks)):
        return of_panel

    def by_panels(v: Array) -> Array:
        panels = [v[:, first : first + PANEL] for first in range(0, v.shape[1], PANEL)]
        return np.hstack(threads.each(of_panel, panels))

    return by_panels


def project(x: Matrix, mean: Array, axes: Array) -> Array:
    """`(x - mean) @ axes`."""
    z = times(x, axes)
    z -= mean @ axes
    return z


def main_directions(x: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` axes along which uncentred rows reach furthest: each one's mean square over
    the first one's, and the axes."""
    sizes, axes = eigenpairs(inner(x, x) / len(x), count)
    return sizes / (sizes[0] or np.float32(1)), axes


def eigenpairs(symmetric: Array, count: int, single: bool = False) -> tuple[Array, Array]:
    """The largest eigenvalues of a positive semidefinite matrix, descending, and their vectors.

    `single` precision takes half the time. It may give a vector the other sign.
    """
    matrix = symmetric.astype(np.float32)
    if single:
        from scipy.linalg import eigh

        values, vectors = eigh(matrix, driver="evd", overwrite_a=True, check_finite=False)
    else:
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count].clip(min=0), np.ascontiguousarray(vectors[:, ::-1][:, :count])
