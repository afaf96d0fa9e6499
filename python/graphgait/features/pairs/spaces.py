"""Embeddings in which a pair's two nodes are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphgait._core import checks, linalg
from graphgait._core.checks import Array
from graphgait.graph.adjacency import Steps
from graphgait.storage.records import Record

#: The eigenvectors are compared in bands that end at these shares of them.
BANDS = (0, 1 / 32, 1 / 8, 3 / 8, 1)
#: The rounds of subspace iteration. More give truer eigenvectors, but no better links.
ROUNDS = 2


class Block(NamedTuple):
    """Rows, which will be scaled to length 1, and the ways to compare two of them."""

    rows: Array
    #: Diagonal bilinear forms by name: a weight for each column.
    forms: Mapping[str, Array]

    @classmethod
    def by_cosine(cls, name: str, rows: Array, *widths: int) -> Block:
        """Compared in all columns, and in as many leading ones as each of `widths` says."""
        columns = np.arange(rows.shape[1])
        leading = {f"{name}_cosine_{width}": columns < width for width in widths}
        return cls(rows, {f"{name}_cosine": np.ones(len(columns), bool), **leading})


@dataclass(frozen=True, eq=False)
class Space(Record, tag="space"):
    """Blocks side by side. The first is a `spectrum`."""

    #: The rows, with two bfloat16 values in each entry.
    packed: Array
    #: A row of weights for each of `names`.
    forms: Array
    names: tuple[str, ...]
    #: The lengths that the spectrum's rows had before they were scaled.
    norms: Array

    def __post_init__(self) -> None:
        self.require_shapes(packed=(len(self.norms), None), norms=(None,))
        self.require_shapes(forms=(len(self.names), 2 * self.packed.shape[1]))
        self.require("spectrum" in self.names, "the forms' names")

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> Space:
        """Each block is padded to a multiple of 32 columns, which the kernel reads at once."""
        from scipy.linalg import block_diag

        def padded(rows: Array) -> Array:
            return np.pad(rows, ((0, 0), (0, -rows.shape[1] % 32)))

        def rows_of(rows: slice) -> Array:
            return np.hstack(
                [linalg.unit_rows(padded(linalg.widened(b.rows[rows]))) for b in blocks]
            )

        by_block = [padded(np.array(list(block.forms.values()))) for block in blocks]
        # Three bfloat16 factors have an exact product, so a pair's order cannot change a form.
        forms = linalg.widened(linalg.narrowed(block_diag(*by_block)))
        names = tuple(name for block in blocks for name in block.forms)
        z = blocks[0].rows
        halves = linalg.by_blocks(len(z), forms.shape[1], rows_of, compact=True)
        return cls(halves.view(np.int32), forms, names, np.sqrt(np.einsum("ij,ij->i", z, z)))


def spectrum(steps: Steps, rank: int, rng: np.random.Generator) -> Block:
    """The eigenvectors of the normalised adjacency matrix with the largest values of either sign.

    Degrees are raised by a constant first, or small components and tendrils would take them all.
    """
    g, left = steps.graph, steps.graph.num_left
    scale = (steps.degrees + np.float32(steps.degrees.mean() / 2 + 1e-9)) ** np.float32(-0.5)
    entries = scale.repeat(np.diff(g.indptr)) * scale[g.indices]
    entries *= 1 if steps.values is None else steps.values
    matrix = checks.csr_array(entries, g.indices, g.indptr, g.num_nodes)
    if left is None:
        step = linalg.operator(matrix)
        _, z = linalg.leading_eigenpairs(lambda v: step(step(v)), g.num_nodes, rank, ROUNDS, rng)
        values, rotation = np.linalg.eigh(linalg.inner(z, step(z)))
        order = np.argsort(-np.abs(values))
        values, z = values[order], linalg.times(z, rotation[:, order].astype(np.float32))
    else:  # each value comes with both signs, so the singular vectors say it all
        to_right = linalg.operator(matrix[left:, :left])
        to_left = linalg.operator(matrix[:left, left:])
        squares, z = linalg.leading_eigenpairs(
            lambda v: to_left(to_right(v)), left, rank, ROUNDS, rng
        )
        values = np.sqrt(squares).clip(min=1e-3)
        z = np.vstack([z, to_right(z) / values])
    z[steps.degrees == 0] = 0
    places = np.arange(len(values)) / len(values)
    forms = {"spectrum": values, "spectrum_squared": values**2}
    for band, (low, high) in enumerate(pairwise(BANDS)):
        forms[f"spectrum_band_{band}"] = values * ((low <= places) & (places < high))
    return Block(z, forms)
