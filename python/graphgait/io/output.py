"""Writing results with the user's ids. The format follows the path's extension.

Each `..._writer` checks the path and the ids at once, before any long work, and returns the
function that writes.
"""

from __future__ import annotations

import errno
import math
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from graphgait import _checks, _extras, _native
from graphgait import ids as node_ids
from graphgait._checks import Array, Matrix
from graphgait.graph import Graph
from graphgait.io.atomic import StrPath, about, check_writable, replacing
from graphgait.io.nodes import WORD2VEC, ids_path
from graphgait.neighbours import graph_of

_DELIMITERS = {".csv": ",", ".npy": "\n", ".walks": " ", **dict.fromkeys(WORD2VEC, " ")}


class Output:
    """A checked path, with the ids in the form that its format needs."""

    def __init__(
        self, path: StrPath, ids: Array, formats: Sequence[str], more_names: Sequence[str] = ()
    ) -> None:
        self.path, self.ids, self.format = path, ids, Path(path).suffix.lower()
        with about(path):
            if self.format not in formats:
                raise ValueError(
                    f"the extension sets the format, and must be one of {', '.join(formats)}"
                )
            check_writable(path)
            texts = None if ids.dtype != object else node_ids.as_text(ids)
            if texts is not None and len(set(texts)) < len(texts):
                raise ValueError(
                    f"two ids are both written as {node_ids.first_repeat(node_ids.frozen(texts))!r}"
                )
            if self.format in _DELIMITERS:
                names = [*(texts or node_ids.as_text(ids)), *more_names] if more_names else texts
                self._names = _native.Names(
                    ids if names is None else names, ord(_DELIMITERS[self.format])
                )
            elif self.format == ".parquet":
                with _extras.needs("parquet"):
                    import pyarrow as pa

                self._arrow = pa.array(ids) if texts is None else pa.array(texts, pa.large_string())
                self._plain = texts is None and np.array_equal(ids, np.arange(len(ids)))
            elif self.format == ".npz" and texts is not None:
                if ended := [text for text in texts if text.endswith("\0")]:
                    raise ValueError(f".npz cannot hold the id {ended[0]!r}")
                _native.ensure_memory(
                    4.0 * len(texts) * max(map(len, texts), default=0), "the ids as a NumPy array"
                )
                self.ids = np.array(texts, dtype=str)

    @contextmanager
    def file(self) -> Iterator[BinaryIO]:
        with replacing(self.path) as draft, draft.open("wb") as file:
            yield file

    def lines(
        self, file: BinaryIO, nodes: Array, values: Array | None = None, threads: int | None = None
    ) -> None:
        """A line for each row: the ids of its nodes, and then its values."""
        values = np.empty((len(nodes), 0), np.float32) if values is None else values
        self._names.write(
            file.write, _checks.clean(nodes, np.int32), _checks.floats("values", values), threads
        )

    def npy(self, dtype: Any, shape: tuple[int, ...], blocks: Iterable[Array]) -> None:
        """The array, and beside it the ids; neither is replaced unless both are written."""
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
        size, free = (
            np.dtype(dtype).itemsize * math.prod(shape),
            shutil.disk_usage(Path(self.path).resolve().parent).free,
        )
        if size > free:
            raise OSError(
                errno.ENOSPC,
                f"needs {size / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB are free",
                str(self.path),
            )
        with replacing(ids_path(self.path)) as draft, self.file() as file:
            with draft.open("wb") as ids_file:
                self.lines(ids_file, np.arange(len(self.ids))[:, None])
            np.lib.format.write_array_header_1_0(file, header)
            for block in blocks:
                file.write(_checks.clean(block, dtype).reshape(-1).view(np.uint8).data)

    def npz(self, **arrays: Any) -> None:
        with self.file() as file:
            np.savez(file, ids=self.ids, **arrays)

    def column(self, nodes: Array) -> Any:
        """The ids of these nodes for Parquet, with null for -1."""
        import pyarrow as pa

        nodes = np.ascontiguousarray(nodes)
        numbers = pa.array(nodes, mask=nodes < 0 if nodes.min(initial=0) < 0 else None)
        return numbers if self._plain else self._arrow.take(numbers)

    def parquet(self, tables: Iterable[dict[str, Any]], dictionary: Sequence[str] = ()) -> None:
        """One row group for each table; there must be at least one."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        rest = map(pa.table, tables)
        first = next(rest)
        # Ids in random order neither compress nor profit from statistics, and both are slow.
        options = {
            "compression": "none",
            "use_dictionary": list(dictionary),
            "write_statistics": False,
        }
        with (
            replacing(self.path) as draft,
            pq.ParquetWriter(draft, first.schema, **options) as writer,
        ):
            writer.write_table(first)
            del first
            for table in rest:
                writer.write_table(table)


def embeddings_writer(path: StrPath, ids: Array) -> Callable[[Array], None]:
    out = Output(path, ids, (".npy", ".npz", ".csv", ".parquet", *WORD2VEC))

    def write(z: Array) -> None:
        if len(z) != len(ids):
            raise ValueError(f"there are {len(z)} embeddings but {len(ids)} ids")
        names, nodes = [f"z{c}" for c in range(z.shape[1])], np.arange(len(z), dtype=np.int32)
        if out.format == ".npy":
            out.npy(z.dtype, z.shape, [z])
        elif out.format == ".npz":
            out.npz(embeddings=z)
        elif out.format == ".parquet":
            parts = np.array_split(nodes, z.size // 2**24 + 1)
            out.parquet(
                {"id": out.column(p), **dict(zip(names, z[p].T.copy(), strict=True))} for p in parts
            )
        else:
            first_line = (
                ",".join(["id", *names]) if out.format == ".csv" else f"{len(z)} {len(names)}"
            )
            with out.file() as file:
                file.write(f"{first_line}\n".encode())
                out.lines(file, nodes[:, None], z)

    return write


def write_embeddings(path: StrPath, z: Any, ids: Iterable[Any]) -> None:
    """Writes .npy (with the ids beside it), .npz, .csv, .parquet, or word2vec text (.txt, .emb)."""
    embeddings_writer(path, node_ids.as_ids(ids))(_checks.matrix("z", _checks.to_numpy(z)))


def _or_empty(blocks: Iterable[Any], empty: Any) -> Iterator[Any]:
    blocks = iter(blocks)
    yield next(blocks, empty)
    yield from blocks


def write_walks(
    out: Output, shape: tuple[int, int], blocks: Iterable[Array], threads: int | None = None
) -> None:
    """Node numbers as .npy; or ids, as a Parquet column for each step or a line for each walk."""
    if out.format == ".npy":
        out.npy(np.int32, shape, blocks)
    elif out.format == ".parquet":
        blocks = _or_empty(blocks, np.empty((0, shape[1]), np.int32))
        out.parquet(
            {f"step{t}": out.column(nodes) for t, nodes in enumerate(block.T)} for block in blocks
        )
    else:
        with out.file() as file:
            for block in blocks:
                out.lines(file, block, threads=threads)


WALK_FORMATS = (".npy", ".parquet", ".txt", ".walks")
PATTERN_FORMATS = (".parquet", ".csv", ".npz", ".npy")


def pattern_names(patterns: Array) -> list[str]:
    """`1>2>1`: a spreadsheet would take `1-2-1` for a date."""
    return [">".join(map(str, filter(None, pattern))) for pattern in patterns.tolist()]


def write_patterns(out: Output, starts: Array, patterns: Array, blocks: Iterable[Matrix]) -> None:
    """A row for each start and pattern that occurs; or the matrix, sparse (.npz) or dense (.npy).

    For CSV, `out` must have been given the patterns' names.
    """

    def entries() -> Iterator[tuple[Array, Matrix]]:
        done = 0
        for block in _or_empty(
            blocks, _checks.csr_array(np.zeros(0), np.zeros(0, np.int32), np.zeros(1), 1)
        ):
            yield np.repeat(starts[done : done + block.shape[0]], np.diff(block.indptr)), block
            done += block.shape[0]

    if out.format == ".parquet":
        import pyarrow as pa

        names = pa.array(pattern_names(patterns))
        tables = (
            {
                "id": out.column(nodes),
                "pattern": pa.DictionaryArray.from_arrays(b.indices, names),
                "share": b.data,
            }
            for nodes, b in entries()
        )
        out.parquet(tables, dictionary=["pattern"])
    elif out.format == ".csv":
        with out.file() as file:
            file.write(b"id,pattern,share\n")
            for nodes, b in entries():
                out.lines(file, np.column_stack([nodes, len(out.ids) + b.indices]), b.data[:, None])
    elif out.format == ".npy":
        step = max(2**22 // len(patterns), 1)
        dense = (
            b[i : i + step].astype(np.float32).toarray()
            for b in blocks
            for i in range(0, b.shape[0], step)
        )
        out.npy(np.float32, (len(starts), len(patterns)), dense)
    else:
        _sparse_npz(out, starts, patterns, blocks)


def _sparse_npz(out: Output, starts: Array, patterns: Array, blocks: Iterable[Matrix]) -> None:
    """`scipy.sparse.save_npz`'s layout. The entries wait on disk until their number is known."""
    from tempfile import TemporaryFile

    folder = Path(out.path).resolve().parent
    with TemporaryFile(dir=folder) as data, TemporaryFile(dir=folder) as indices:
        lengths = [np.zeros(1, np.int64)]
        for block in blocks:
            block.data.tofile(data)
            block.indices.astype(np.int32, copy=False).tofile(indices)
            lengths.append(np.diff(block.indptr))
        indptr = np.concatenate(lengths).cumsum()
        with out.file() as file:
            np.savez(
                file,
                format=b"csr",
                _is_array=True,
                shape=(len(starts), len(patterns)),
                indptr=indptr,
                data=np.memmap(data, np.float64, "r"),
                indices=np.memmap(indices, np.int32, "r"),
                ids=out.ids[starts],
                patterns=patterns,
            )


def neighbours_writer(path: StrPath, ids: Array) -> Callable[[Array, Array], None]:
    """An edge list with a row for each neighbour; the arrays (.npz); or `knn_graph` (.gg)."""
    out = Output(path, ids, (".csv", ".parquet", ".npz", ".gg"))

    def write(indices: Array, scores: Array) -> None:
        if out.format == ".npz":
            return out.npz(indices=indices, scores=scores)
        if out.format == ".gg":
            return Graph(graph_of(indices)._csr, ids).save(path)
        ends = np.repeat(np.arange(len(ids), dtype=np.int32), indices.shape[1]), indices.ravel()
        if out.format == ".parquet":
            return out.parquet(
                [
                    {
                        "source": out.column(ends[0]),
                        "target": out.column(ends[1]),
                        "score": scores.ravel(),
                    }
                ]
            )
        with out.file() as file:
            file.write(b"source,target,score\n")
            out.lines(file, np.column_stack(ends), scores.reshape(-1, 1))

    return write
