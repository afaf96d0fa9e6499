"""An encoder's input as checkpoints of versions 1 and 2 had it.

A checkpoint holds the module alone. To go on training it, its input must be made as it was.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from graphgait._core import checks, linalg
from graphgait._core.checks import Array
from graphgait.data.table import Table, as_matrix
from graphgait.features.encoder_input import EncoderInput, derived_input, fit_input
from graphgait.features.nodes import Inputs, Mix
from graphgait.features.nodes.retired import Landmarks, MeanWeighting, WalkRoles
from graphgait.features.preparation import Preparation, is_informative, sample_table
from graphgait.features.scaling import Counts, Scaling
from graphgait.graph import Graph
from graphgait.graph.adjacency import Weighting
from graphgait.graph.anchor import Anchor
from graphgait.storage.migrations.version1 import FEATURELESS_WEIGHTS


def input_fitter(checkpoint_version: int | None) -> Callable[..., EncoderInput]:
    """`fit_input`, or what a checkpoint of this version needs in its place."""
    return {1: _version1_input, 2: _version2_input}.get(checkpoint_version or 0, fit_input)


def _evenly_spaced(block: Array) -> Array:
    n = len(block)
    rows = slice(None) if n <= 30_000 else np.sort(np.arange(30_000) * 2_147_483_647 % n)
    return linalg.gathered(block, rows)


def _version2_input(
    g: Graph, table: Table | None, components: int | None, rng: np.random.Generator
) -> EncoderInput:
    """Version 2 sampled evenly spaced rows, had a serial Louvain, and added no axes of its own."""
    if table is None or (components is not None and not is_informative(table)):
        return derived_input(Inputs(g, sample=_evenly_spaced, serial_louvain=True), rng)
    sample = sample_table(table, rng)
    scaled_on = slice(None, None, len(sample) // 20_000 + 1)
    preparation = Preparation.unreduced(table, sample, scaled_on, keep_plain=components is None)
    if components is not None:
        preparation = preparation.reduced(sample, components, rng)
    return EncoderInput(preparation, None, Weighting(), preparation.transform(table))


def _version1_input(
    g: Graph, table: Table | None, components: int | None, rng: np.random.Generator
) -> EncoderInput:
    """Version 1 scaled all of a table in one way, and made missing features from its own parts."""
    if table is None or (components is not None and not is_informative(table)):
        mix = _version1_parts(g, rng)
        return EncoderInput(None, mix, MeanWeighting(), mix.transform(g, None, same_nodes=True))
    if components is None:
        return _version2_input(g, table, None, rng)._replace(weighting=MeanWeighting())
    preparation = _version1_preparation(table, components, rng)
    return EncoderInput(preparation, None, MeanWeighting(), preparation.transform(table))


def _random_rows(rows: Any, most: int, rng: np.random.Generator) -> Any:
    n = len(rows)
    return rows if n <= most else rows[np.sort(rng.choice(n, most, replace=False))]


def _version1_preparation(table: Table, components: int, rng: np.random.Generator) -> Preparation:
    import scipy.sparse as sp

    sample = _random_rows(table, 100_000, rng)
    x = sp.csr_array(as_matrix(sample), dtype=np.float64, copy=True)
    x.eliminate_zeros()
    width, is_sparse = x.shape[1], x.nnz < 0.25 * x.shape[0] * x.shape[1]
    dense, scaling, counts = np.arange(width), None, None
    if (
        is_sparse
        and width >= 32
        and (x.data.min() >= 0 or (width > 4096 and checks.is_sparse(as_matrix(sample))))
    ):
        dense, counts = np.arange(0), replace(Counts.fit(x, np.unique(x.indices)), length=1.0)
    else:
        values = x.toarray()
        spread = values.std(axis=0)
        varies = spread > 1e-12 * np.abs(values).max(axis=0)
        wanted = (spread / np.exp(np.median(np.log(spread[varies])))).clip(1 / 3, 3)
        scale, unbounded = varies * wanted / np.where(varies, spread, 1), np.full(width, np.inf)
        scaling = Scaling(np.zeros(width), -unbounded, unbounded, values.mean(axis=0), scale)
    offsets = np.zeros(len(dense), np.int64)
    whole = Preparation(
        tuple(table.names), width, (), dense, offsets, scaling, np.arange(0), counts
    )
    return whole.reduced(sample, components, rng)


def _version1_parts(g: Graph, rng: np.random.Generator) -> Mix:
    def axes_of(raw: Array, dim: int, power: float) -> Array:
        _, variances, axes = linalg.principal_axes(_random_rows(raw, 50_000, rng), dim, rng)
        spread = variances**power
        scale = np.sqrt(spread / variances.clip(min=1e-30) / spread.sum().clip(min=1e-12))
        return axes * scale * (variances > 1e-10)

    n, inputs = g.num_nodes, Inputs(g, weighting=MeanWeighting())
    walks, seed = int(np.clip(50_000_000 // n, 100, 1000)), int(rng.integers(2**63))
    roles = WalkRoles(np.zeros((0, 0)), walks, seed, np.ones(1, np.float32))
    unscaled = roles.raw(inputs)
    variances = unscaled[:, : unscaled.shape[1] // 3].var(axis=0, dtype=np.float64)
    noise = np.count_nonzero(variances[2:]) / walks
    groups = np.array([variances[:2].sum() + 0.01, variances[2:].sum() + noise + 1e-6])
    roles = replace(roles, scale=(groups**-0.5).repeat([2, len(variances) - 2]).astype(np.float32))
    roles = replace(roles, axes=axes_of(roles.raw(inputs), 20, 1))

    dim = 160 - roles.width
    columns = min(max(np.clip(2**25 // n, 256, 1024), 2 * dim), n)
    inputs.known = rng.choice(n, min(max(4 * columns, n // 8), n), replace=False)
    ends = Anchor.fit(inputs.steps.graph, rng).edges
    position = Landmarks(np.zeros((columns, 0)), len(inputs.known))
    position = replace(position, axes=axes_of(position.raw(inputs), dim, 0.5))
    edges = position.count + np.arange(ends.size).reshape(2, -1)
    anchor = Anchor(g.nodes[np.concatenate([inputs.known, ends.ravel()])], edges)
    width = position.width + roles.width
    return Mix((position, roles), FEATURELESS_WEIGHTS, MeanWeighting(), anchor, width, None)
