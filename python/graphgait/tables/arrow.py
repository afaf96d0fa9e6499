"""The Arrow types that Spark and databases write, as the plain ones that mean the same."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array, Matrix


def plain(column: Any) -> Any:
    """Bytes as text, and decimals as integers where all are whole. Others stay as they are."""
    import pyarrow as pa

    kind = column.type
    if pa.types.is_dictionary(kind) and not pa.types.is_string(kind.value_type):
        return plain(column.cast(kind.value_type))
    if isinstance(kind, pa.BaseExtensionType):
        return plain(
            pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
        )
    is_bytes = any(
        test(kind)
        for test in (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)
    )
    try:
        if is_bytes:
            return column.cast(pa.large_binary()).cast(pa.large_string())
        return column.cast(pa.int64()) if pa.types.is_decimal(kind) else column
    except pa.ArrowInvalid:  # such as a UUID's 16 bytes, or a fraction
        if is_bytes:
            return pa.chunked_array([[v and v.hex() for v in column.to_pylist()]], pa.string())
        if kind.scale == 0:  # whole numbers beyond 64 bits keep their digits
            return column.cast(pa.string())
        return column.cast(pa.float64())


def packed(strings: Any) -> list[tuple[Array, Array]] | None:
    """The offsets and bytes of each chunk of any library's strings; None for mixed values."""
    import pyarrow as pa

    try:
        column = strings.to_arrow() if hasattr(strings, "to_arrow") else strings
        column = column if isinstance(column, pa.Array | pa.ChunkedArray) else pa.array(column)
        column = column.cast(pa.large_string())
    except pa.ArrowException:
        return None
    return [
        (
            np.frombuffer(chunk.buffers()[1], np.int64, len(chunk) + 1, 8 * chunk.offset),
            np.frombuffer(chunk.buffers()[2] or b"", np.uint8),
        )
        for chunk in getattr(column, "chunks", [column])
        if len(chunk)
    ]


def as_rows(name: str, column: Any) -> Matrix:
    """A column of lists of numbers, or of Spark's vectors, as a matrix."""
    import pyarrow as pa

    column = column.combine_chunks() if hasattr(column, "combine_chunks") else column
    if not pa.types.is_struct(column.type):
        lengths, values = _unpack(column, pa.float64())
        present = ~column.is_null().to_numpy(zero_copy_only=False)
        if len(np.unique(lengths[present])) != 1:
            raise ValueError(f"the lists in the column {name!r} differ in length")
        rows = np.full((len(column), lengths.max()), np.nan)
        rows[present] = values.reshape(np.count_nonzero(present), -1)
        return rows
    if {field.name for field in column.type} != {"type", "size", "indices", "values"}:
        raise ValueError(f"the column {name!r} holds records, not numbers")
    # A dense vector has no size and no indices.
    lengths, values = _unpack(column.field("values"), pa.float64())
    indptr = np.concatenate([[0], lengths.cumsum()])
    indices = np.arange(len(values)) - indptr[:-1].repeat(lengths)
    is_sparse = column.field("type").fill_null(1).to_numpy() == 0
    indices[is_sparse.repeat(lengths)] = _unpack(column.field("indices"), pa.int64())[1]
    width = max(lengths.max(), column.field("size").fill_null(0).to_numpy().max())
    rows = checks.matrix(name, checks.csr_array(values, indices, indptr, int(width)))
    return rows if is_sparse.any() else rows.toarray()


def _unpack(lists: Any, kind: Any) -> tuple[Array, Array]:
    """Each list's length, and all their values."""
    lengths = lists.value_lengths().fill_null(0).to_numpy()
    return lengths, lists.flatten().cast(kind).to_numpy(zero_copy_only=False)
