"""From the user's features, or none, to the dense rows that the models read.

`fit` returns a state of plain arrays, with which `transform` treats other graphs alike.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from graphgait import _native, derived
from graphgait._checks import Array, Matrix, is_sparse
from graphgait.graph import Graph
from graphgait.linalg import principal_axes, project, row_blocks, sample_rows

State = dict[str, Array]

#: Statistics and principal axes come from at most this many rows.
SAMPLE_ROWS = 100_000
#: Of very wide counts, such as hashed words, only the most frequent columns are used.
MAX_COLUMNS = 1 << 16
#: A column's spread may be this many times above or below the typical one before it is rescaled.
SPREAD_RATIO = 3.0


def is_informative(x: Matrix | None) -> bool:
    """False for no features, and for the constant ones that often stand in for none."""
    if x is None:
        return False
    if is_sparse(x):
        return bool((x[:-1] != x[1:]).nnz)
    return any((x[rows] != x[0]).any() for rows in row_blocks(*x.shape))


def _are_counts(x: Matrix) -> bool:
    """Wide, mostly zero and never negative, like a bag of words: however it is stored."""
    values = x.data if is_sparse(x) else x
    return (
        x.shape[1] >= 32
        and np.count_nonzero(values) < 0.25 * x.shape[0] * x.shape[1]
        and values.min() >= 0
    )


def _count_weights(x: Matrix) -> State:
    """Inverse document frequency, over each column's typical entry."""
    x = sp.csr_array(x, dtype=np.float64, copy=True)
    x.eliminate_zeros()
    columns, places, frequency = np.unique(x.indices, return_inverse=True, return_counts=True)
    typical = np.bincount(places, np.abs(x.data)) / frequency
    n = x.shape[0]
    # Rarity says little while there are few rows to be rare in.
    idf = (1 + np.log(n / frequency)) ** (n / (n + 500))
    kept = np.sort(np.argsort(-frequency, kind="stable")[:MAX_COLUMNS])
    return {"columns": columns[kept].astype(np.int64), "scale": (idf / typical)[kept]}


def _column_scales(x: Array) -> State:
    """Evens out columns in very different units, and leaves moderate differences alone."""
    size = np.abs(x).max(axis=0).astype(np.float64).clip(min=1e-300)
    centre, spread = (x / size).mean(axis=0) * size, (x / size).std(axis=0) * size
    varies = spread > 1e-12 * size
    typical = np.exp(np.median(np.log(spread[varies]))) if varies.any() else 1.0
    wanted = (spread / typical).clip(1 / SPREAD_RATIO, SPREAD_RATIO)
    return {"centre": centre, "scale": np.where(varies, wanted / np.where(varies, spread, 1), 0)}


def _weighted(state: State, x: Matrix) -> Matrix:
    if "centre" in state:
        return ((_dense(x) - state["centre"]) * state["scale"]).astype(np.float32)
    x = sp.csr_array(x)
    places = state["columns"].searchsorted(x.indices).clip(max=len(state["columns"]) - 1)
    values = np.where(state["columns"][places] == x.indices, x.data * state["scale"][places], 0)
    rows = np.repeat(np.arange(x.shape[0]), np.diff(x.indptr))
    values /= np.sqrt(np.bincount(rows, values * values, x.shape[0])).clip(min=1e-300)[rows]
    return sp.csr_array(
        (values.astype(np.float32), places, x.indptr), (x.shape[0], len(state["columns"]))
    )


def _dense(x: Matrix) -> Array:
    if not is_sparse(x):
        return x
    _native.ensure_memory(16.0 * x.shape[0] * x.shape[1], "the features as a dense array")
    return x.toarray()


def fit(
    g: Graph, x: Matrix | None, components: int | None, rng: np.random.Generator
) -> tuple[State, Array]:
    """The state, and the prepared features: centred, and with rows of mean square norm 1."""
    if x is None or (components is not None and not is_informative(x)):
        return derived.fit(g, derived.FEATURES_DIM, rng)
    state = {"width": np.array(x.shape[1])}
    if components is not None:
        sample = sample_rows(x, SAMPLE_ROWS, rng)
        sample = sample if is_informative(sample) else x
        too_wide = is_sparse(x) and x.shape[1] > 4096 and x.nnz < 0.25 * x.shape[0] * x.shape[1]
        state |= (
            _count_weights(sample)
            if too_wide or _are_counts(sample)
            else _column_scales(_dense(sample))
        )
        state["mean"], variances, axes = principal_axes(_weighted(state, sample), components, rng)
        total = variances.sum() or np.float32(1)
        state["variances"], state["axes"] = variances / total, axes / np.sqrt(total)
    return state, transform(state, g, x)


def transform(state: State, g: Graph, x: Matrix | None) -> Array:
    if "width" not in state:
        if is_informative(x):
            raise ValueError(
                "this model was fitted without features, so it cannot use x; fit again"
            )
        return derived.transform(state, g)
    if x is None or x.shape[1] != state["width"]:
        given = "none were given" if x is None else f"x has {x.shape[1]}"
        raise ValueError(f"this model was fitted on {state['width']} features, but {given}")
    if "axes" not in state:
        return np.array(_dense(x), dtype=np.float32)
    _native.ensure_memory(4.0 * x.shape[0] * width(state), "the prepared features")
    out = np.empty((x.shape[0], width(state)), np.float32)
    stored = x.nnz // x.shape[0] if is_sparse(x) and "columns" in state else x.shape[1]
    for rows in row_blocks(len(out), max(stored, out.shape[1])):
        out[rows] = project(_weighted(state, x[rows]), state["mean"], state["axes"])
    return out


def width(state: State) -> int:
    """The number of columns that `transform` gives."""
    if "width" not in state:
        return derived.width(state)
    return state["axes"].shape[1] if "axes" in state else int(state["width"])
