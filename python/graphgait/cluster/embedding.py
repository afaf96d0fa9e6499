"""`embed` with its matrices made by Ray's workers."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

import graphgait
from graphgait._core import checks, workspace
from graphgait._core.checks import Array
from graphgait._core.messages import StrPath
from graphgait.cluster import shards
from graphgait.data.table import Categories, Table
from graphgait.graph import Graph, GraphLike
from graphgait.io.output import check_format, embeddings_writer
from graphgait.models.embedder import Embedder
from graphgait.storage import store

#: A task makes at least this many blocks of rows, and a matrix has at most this many tasks.
_LEAST_BLOCKS, _MOST_TASKS = 64, 4096


@dataclass(eq=False)
class _SharedWorkspace(workspace.Workspace):
    """A file for each matrix, into which workers write. A run makes its matrices in one order, so
    a rerun finds each under the same number."""

    run: shards.Run
    count: int = 0

    @property
    def panel_width(self) -> int:
        """Narrow panels give more workers something to do."""
        return 32

    def disk_needed(self, peak: float) -> float:
        """No file is removed before the end, and the inputs are copied."""
        return 2 * peak

    def made(self, matrices: Sequence[workspace.Matrix]) -> list[Array]:
        """The matrices, read-only."""
        paths = [self.folder / f"matrix-{self.count + i}.bin" for i in range(len(matrices))]
        self.count += len(matrices)
        wanted = {}
        for number, (path, matrix) in enumerate(zip(paths, matrices, strict=True)):
            path.touch()
            size = max(_LEAST_BLOCKS, -(-len(matrix.slices) // _MOST_TASKS))
            for part, slices in enumerate(batched(matrix.slices, size, strict=False)):
                wanted[path.with_suffix(f".{part}.done")] = number, slices

        def write(done: Path, shard: tuple[int, Sequence[slice]]) -> None:
            number, slices = shard
            with paths[number].open("r+b") as file:
                matrices[number].write(file, slices, lambda: None)
            done.touch()

        self.run.make(write, wanted)
        return [
            np.asarray(np.memmap(path, matrix.dtype, "r", 0, matrix.shape))
            for path, matrix in zip(paths, matrices, strict=True)
        ]


def _checksum(table: Table) -> str:
    names: list[Any] = []
    arrays: list[Array] = []
    for group in table.columns:
        if isinstance(group, Categories):
            names.append([group.name, list(group.levels)])
            arrays.append(group.codes)
        else:
            x = group.values
            names.append(list(group.names))
            arrays += [x.data, x.indices, x.indptr] if checks.is_sparse(x) else [x]
    return store.checksum({"names": names}, {str(i): array for i, array in enumerate(arrays)})


def work_folder(out: StrPath) -> Path:
    """Where a run for this output keeps its matrices until it has succeeded."""
    return Path(f"{Path(out).resolve()}.parts")


def embedded(
    model: Embedder, g: Graph, table: Table | None, out: StrPath, address: str | None
) -> Array:
    """Fits the model, or applies a fitted one. The result is a file in `work_folder(out)`."""
    folder, is_fitted = work_folder(out), hasattr(model, "state_")
    if not is_fitted and model.seed is None:
        model.seed = checks.resolve_seed(shards.earlier_manifest(folder).get("seed"))
    manifest = {
        "version": graphgait.__version__,
        "job": "embed",
        "graph": g.fingerprint(),
        "features": table and _checksum(table),
        "model": model._fingerprint() if is_fitted else None,
        "dim": model.dim,
        "parts": model.parts,
        "seed": model.seed,
    }
    with (
        shards.running(folder, manifest, address, model.num_threads) as run,
        workspace.configured(folder=folder, kind=partial(_SharedWorkspace, run=run)),
    ):
        return model.transform(g, table) if is_fitted else model.fit_transform(g, table)


def embed(
    g: GraphLike, x: Any = None, *, out: StrPath, address: str | None = None, **parameters: Any
) -> Array:
    """Writes the result of `graphgait.embed` to a .npy file, and returns it mapped.

    The work is kept in the folder `OUT.parts` until it has succeeded. A rerun makes only what is
    missing there, with the first run's seed if `seed` is None.

    Args:
        g, x: As for `Embedder.fit`.
        out: The file. Its ids are written beside it.
        address: A Ray cluster's; by default the Ray in use, or a new local one.
        parameters: Those of `Embedder`. `num_threads` is for each task, and by default 1.

    Example:
        >>> gg.cluster.embed(gg.Graph.from_edges([0, 1], [1, 2]), out="z.npy", dim=4).shape
        (3, 4)
    """
    model = Embedder(**parameters)
    model.check_parameters()
    check_format(out, (".npy",))
    graph, table = model._inputs(g, x)
    write = embeddings_writer(out, graph.nodes)
    write(embedded(model, graph, table, out, address))
    shutil.rmtree(work_folder(out))
    return np.load(out, mmap_mode="r")
