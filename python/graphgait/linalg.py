"""Normalised adjacency matrices, propagation over them, and leading eigenvectors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphgait import _checks, _native, progress
from graphgait._checks import Array, Matrix
from graphgait.graph import Graph

Operator = Callable[[Array], Array]


def row_blocks(rows: int, width: int, cells: int = 1 << 22) -> Iterator[slice]:
    """Slices that keep temporary arrays small."""
    step = max(cells // max(width, 1), 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def operator(a: Matrix) -> Operator:
    """`x -> a @ x` for dense float32 `x`; in the kernel if `a` is sparse."""
    if not _checks.is_sparse(a):
        return a.__matmul__
    parts = _checks.csr_parts(a.tocsr(), np.float32)
    return lambda x: _native.sparse_times_dense(
        parts, _checks.clean(x, np.float32), _checks.threads()
    )


def unit_rows(z: Array) -> Array:
    """Scales each row to length 1, in place. A zero row stays zero."""
    z /= np.sqrt(np.einsum("ij,ij->i", z, z)).clip(min=1e-12)[:, None]
    return z


def relative_weights(g: Graph) -> Array:
    """Each arc's weight over the mean of the positive ones, so that their unit does not matter."""
    if g.weights is None:
        return np.ones(len(g.indices), np.float32)
    weights = g.weights / (g.weights.max(initial=0) or 1)
    return (weights * np.count_nonzero(weights) / (weights.sum() or 1)).astype(np.float32)


class Adjacency:
    """An undirected graph's matrix `D^-1/2 A D^-1/2`, or `D^-1 A` for the mean of neighbours.

    With `loops`, nodes that have no self-loop get one of mean weight: the Â of MLGCL's Eq. 9.
    """

    def __init__(self, g: Graph, loops: bool = True, mean: bool = False) -> None:
        n, values = g.num_nodes, relative_weights(g)
        if loops and g.num_self_loops < n:
            src, dst = g.arcs()
            bare = np.setdiff1d(np.arange(n, dtype=np.int32), src[src == dst], assume_unique=True)
            weights = None if g.weights is None else np.concatenate([values, np.ones(len(bare))])
            g = Graph.from_edges(
                np.concatenate([src, bare]), np.concatenate([dst, bare]), weights, True, n
            )
            values = (
                np.ones(len(g.indices), np.float32)
                if g.weights is None
                else g.weights.astype(np.float32)
            )
        self.graph, self.values = g, values
        #: Weighted, and with the added loops.
        self.degrees = self(np.ones((n, 1), np.float32))[:, 0]
        scale = np.where(self.degrees > 1e-30, self.degrees, np.inf) ** np.float32(
            -1 if mean else -0.5
        )
        values *= np.repeat(scale, np.diff(g.indptr))
        if not mean:
            values *= scale[g.indices]

    def __call__(self, x: Array) -> Array:
        parts = (self.graph.indptr, self.graph.indices, self.values, self.graph.num_nodes)
        return _native.sparse_times_dense(parts, _checks.clean(x, np.float32), _checks.threads())


def propagate(step: Callable[[Any], Any], x: Any, weights: Sequence[float]) -> Any:
    """`Σ weights[h] · Âʰ x` by Horner's rule, for arrays or tensors."""
    total = weights[-1] * x
    for weight in progress.bar("propagating", weights[-2::-1], delay=3, leave=False):
        total = step(total)
        for rows in row_blocks(*x.shape) if weight else ():
            total[rows] += weight * x[rows]
    return total


def orthonormal(y: Array) -> Array:
    """A basis of the columns' span. Directions lost in rounding come out near zero."""
    gram = (y.T @ y).astype(np.float64)
    gram += np.eye(len(gram)) * (1e-6 * np.abs(gram).sum(axis=1).max() + 1e-30)
    return y @ np.linalg.inv(np.linalg.cholesky(gram)).T.astype(np.float32)


def leading_eigenpairs(
    apply: Operator, size: int, count: int, rounds: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The largest eigenvalues of a positive semidefinite operator, descending, and their vectors.

    Subspace iteration; exact where the operator is not much larger than the subspace.
    """
    if size <= 2 * count:
        return _descending(apply(np.eye(size, dtype=np.float32)), count)
    basis = rng.standard_normal((size, count + 16), dtype=np.float32)
    for _ in range(rounds):
        basis = orthonormal(apply(basis))
    basis = orthonormal(basis)
    values, rotation = _descending(basis.T @ apply(basis), count)
    return values, basis @ rotation


def principal_axes(x: Matrix, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """The mean row, and the variances and axes of up to `count` principal components."""
    n, width = x.shape
    mean = np.asarray(x.mean(axis=0, dtype=np.float64), np.float32)
    if _checks.is_sparse(x) or width > max(3 * count, 1024):
        forward, backward = operator(x), operator(x.T)

        def covariance(v: Array) -> Array:
            return backward(forward(v) - mean @ v) / np.float32(n)

        variances, axes = leading_eigenpairs(covariance, width, count, 3, rng)
    else:
        centred = (x[rows] - mean for rows in row_blocks(n, width))
        variances, axes = _descending(sum((c.T @ c for c in centred), np.zeros(1)) / n, count)
    # Beyond the rank there is only rounding noise.
    kept = max(min(np.count_nonzero(variances > 1e-7 * variances[0]), n - 1), 1)
    return mean, variances[:kept], np.ascontiguousarray(axes[:, :kept])


def project(x: Matrix, mean: Array, axes: Array) -> Array:
    z = operator(x)(axes)
    z -= mean @ axes
    return z


def _descending(symmetric: Array, count: int) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(symmetric.astype(np.float32))
    return values[::-1][:count].clip(min=0), np.ascontiguousarray(vectors[:, ::-1][:, :count])


def sample_rows(x: Matrix, most: int, rng: np.random.Generator) -> Matrix:
    return x if x.shape[0] <= most else x[np.sort(rng.choice(x.shape[0], most, replace=False))]
