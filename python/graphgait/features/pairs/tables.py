"""Matrices with a row for each node, which take changed rows without being copied."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array, Matrix
from graphgait.features.pairs.graphs import as_keys
from graphgait.graph import Graph
from graphgait.storage.records import Record

NO_NODES = np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Rows(Record, tag="rows"):
    """A sparse matrix. Each row's columns ascend, and rows past the last are empty."""

    indptr: Array
    indices: Array
    #: None if all are 1.
    values: Array | None = None

    def __post_init__(self) -> None:
        ends = self.indptr[[0, -1]].tolist() if self.indptr.ndim == 1 else None
        self.require(ends == [0, len(self.indices)], "the rows do not cover the entries")
        self.require(self.values is None or self.values.shape == self.indices.shape, "the values")

    @classmethod
    def of(cls, g: Graph, values: Array | None = None) -> Rows:
        """A value for each arc."""
        return cls(g.indptr, g.indices, values)

    @classmethod
    def of_lengths(cls, lengths: Array, indices: Array, values: Array | None) -> Rows:
        """From the number of entries in each row."""
        return cls(np.concatenate([[0], lengths.cumsum(dtype=np.int64)]), indices, values)

    @classmethod
    def of_entries(cls, height: int, rows: Array, columns: Array, values: Array | None) -> Rows:
        """From entries in any order. Repeated ones become one, and their values add up."""
        from scipy.sparse import coo_array

        data = np.ones(len(rows), bool) if values is None else values
        summed = coo_array(
            (data, (rows, columns)), (height, int(columns.max(initial=0)) + 1)
        ).tocsr()
        ends = summed.indptr.astype(np.int64), summed.indices.astype(np.int32, copy=False)
        return cls(*ends, None if values is None else summed.data)

    @classmethod
    def concatenate(cls, pieces: Sequence[Rows]) -> Rows:
        """The rows of all pieces, in order."""
        lengths = np.concatenate([piece.lengths for piece in pieces])
        values = [piece.values for piece in pieces if piece.values is not None]
        indices = np.concatenate([piece.indices for piece in pieces])
        return cls.of_lengths(lengths, indices, np.concatenate(values) if values else None)

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __getitem__(self, rows: Array) -> Rows:
        starts, ends = (self.indptr.take(own, mode="clip") for own in (rows, rows + 1))
        lengths = ends - starts
        entries = (ends - lengths.cumsum()).repeat(lengths)
        entries += np.arange(len(entries))
        return self._entries(lengths, entries)

    def where(self, is_kept: Array) -> Rows:
        """With only the entries that are marked."""
        lengths = np.bincount(self.owners()[is_kept], minlength=len(self))
        return self._entries(lengths, is_kept)

    def _entries(self, lengths: Array, entries: Array) -> Rows:
        values = None if self.values is None else self.values[entries]
        return Rows.of_lengths(lengths, self.indices[entries], values)

    @property
    def lengths(self) -> Array:
        """The number of entries in each row."""
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def weights(self) -> Array:
        """The values, also if all are 1."""
        return np.ones(len(self.indices), np.float32) if self.values is None else self.values

    def owners(self) -> Array:
        """Each entry's row."""
        return np.arange(len(self), dtype=np.int32).repeat(self.lengths)

    def keys(self) -> Array:
        """Each entry's row and column, as `as_keys` gives them."""
        return as_keys(self.owners(), self.indices)

    def sums(self) -> Array:
        """Each row's sum, in float32."""
        if self.values is None:
            return self.lengths.astype(np.float32)
        return np.bincount(self.owners(), self.values, len(self)).astype(np.float32)

    def transposed(self) -> Rows:
        """Of a square matrix."""
        return Rows(*checks.csr_parts(self.to_scipy(len(self)).T.tocsr(), np.float32)[:3])

    def to_scipy(self, columns: int) -> Matrix:
        """Without a copy of its entries."""
        return checks.csr_array(self.weights, self.indices, self.indptr, columns)

    def native(self, with_values: bool = True) -> tuple[Array, Array, Array | None]:
        """As the kernel takes it."""
        return self.indptr, self.indices, self.values if with_values else None


@dataclass(frozen=True, eq=False)
class Patched(Record, ABC):
    """Rows as they first were, and a patch with those that have changed or are new."""

    base: Any
    #: The node of each row of the patch.
    changed: Array
    patch: Any

    def __post_init__(self) -> None:
        self.require_shapes(changed=(len(self.patch),))

    @staticmethod
    @abstractmethod
    def _stacked(pieces: Sequence[Any]) -> Any:
        """The rows of all pieces."""

    @cached_property
    def places(self) -> Array:
        """For each node up to the last changed one, 0 or its row of the patch counted from 1."""
        places = np.zeros(self.changed.max(initial=-1) + 1, np.int32)
        places[self.changed] = np.arange(1, len(self.changed) + 1)
        return places

    def take(self, nodes: Array) -> Any:
        """These nodes' rows."""
        if not len(self.changed):
            return self.base[nodes]
        places = self.places.take(nodes, mode="clip") * (nodes < len(self.places))
        both = self._stacked([self.base[nodes[places == 0]], self.patch[places[places > 0] - 1]])
        return both[np.argsort(np.argsort(places > 0, kind="stable"), kind="stable")]

    def replaced(self, nodes: Array, rows: Any) -> Self:
        """With other rows for these distinct nodes."""
        (kept,) = np.nonzero(~np.isin(self.changed, nodes))
        changed = np.concatenate([self.changed[kept], nodes], dtype=np.int32)
        return replace(self, changed=changed, patch=self._stacked([self.patch[kept], rows]))

    def tidied(self) -> Self:
        """With the patch merged into the base, once that is worth a copy of all rows."""
        if len(self.changed) <= len(self.base) // 32 + 64:
            return self
        rows = self.take(np.arange(max(len(self.base), len(self.places))))
        return replace(self, base=rows, changed=NO_NODES, patch=rows[NO_NODES])


@dataclass(frozen=True, eq=False)
class Sparse(Patched, tag="sparse_matrix"):
    """A sparse matrix."""

    base: Rows
    patch: Rows

    _stacked = staticmethod(Rows.concatenate)

    @classmethod
    def of(cls, rows: Rows) -> Sparse:
        """With these rows, and no changes."""
        return cls(rows, NO_NODES, rows[NO_NODES])

    def added(self, rows: Array, columns: Array, values: Array, most: float = np.inf) -> Sparse:
        """With more entries. If it has values, they add up to at `most` this much."""
        nodes, rows = np.unique(rows, return_inverse=True)
        old = self.take(nodes)
        entries = np.concatenate([old.owners(), rows]), np.concatenate([old.indices, columns])
        summed = (
            None if old.values is None else np.append(old.values, values.astype(old.values.dtype))
        )
        new = Rows.of_entries(len(nodes), *entries, summed)
        if new.values is not None:
            np.minimum(new.values, most, out=new.values)
        return self.replaced(nodes, new)

    def native(self, with_values: bool) -> tuple[Any, ...]:
        """As the kernel takes it."""
        return self.base.native(with_values), self.places, self.patch.native(with_values)


@dataclass(frozen=True, eq=False)
class Dense(Patched, tag="dense_matrix"):
    """A dense matrix of 32-bit values."""

    base: Array
    patch: Array
    #: Those of the columns, if they have any.
    names: tuple[str, ...]

    @staticmethod
    def _stacked(pieces: Sequence[Array]) -> Array:
        return np.concatenate(pieces)

    def __post_init__(self) -> None:
        self.require_shapes(base=(None, len(self.names) or None))
        self.require_shapes(patch=(len(self.changed), self.base.shape[1]))

    @classmethod
    def of(cls, rows: Array, names: Sequence[str] = ()) -> Dense:
        """With these rows, and no changes."""
        return cls(rows, NO_NODES, rows[:0], tuple(names))

    def column(self, name: str) -> Array:
        """All nodes' values in one column."""
        place = self.names.index(name)
        values = np.empty(max(len(self.base), len(self.places)), self.base.dtype)
        values[: len(self.base)], values[self.changed] = self.base[:, place], self.patch[:, place]
        return values

    def native(self) -> tuple[Array, ...]:
        """As the kernel takes it."""
        return self.base.view(np.int32), self.places, self.patch.view(np.int32)
