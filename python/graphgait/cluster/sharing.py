"""Pickling for workers that see the driver's folder: large arrays and graphs travel as files.

Workers map them, so the processes of a machine share one copy.
"""

import functools
import io
import secrets
from pathlib import Path
from typing import Any

import numpy as np

from graphgait._core import extras
from graphgait._core.checks import Array
from graphgait.graph import Graph

with extras.needs("ray"):
    from ray import cloudpickle

#: How the names of these files start. Parquet readers pass over names with an underscore.
PREFIX = "_shared-"
#: Smaller arrays are part of the pickle.
LARGE_BYTES = 1 << 20


class Sharing:
    """Pickles for one run. Each graph is written once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        #: By `id`; the graph is kept, so that no other gets its `id`.
        self.graphs: dict[int, tuple[Graph, Path]] = {}

    def dumps(self, value: Any) -> bytes:
        """What `pickle.loads` turns into the value, functions and closures too."""
        file, sharing = io.BytesIO(), self

        class Pickler(cloudpickle.CloudPickler):
            def reducer_override(self, item: Any) -> Any:
                return sharing._reduced(item) or super().reducer_override(item)

        Pickler(file).dump(value)
        return file.getvalue()

    def _new_path(self, suffix: str) -> Path:
        return self.folder / f"{PREFIX}{secrets.token_hex(8)}{suffix}"

    def _reduced(self, item: Any) -> tuple[Any, ...] | None:
        if isinstance(item, Graph):
            if id(item) not in self.graphs:
                item.save(path := self._new_path(".gg"))
                self.graphs[id(item)] = item, path
            return _mapped_graph, (self.graphs[id(item)][1],)
        if not isinstance(item, np.ndarray) or item.nbytes < LARGE_BYTES or item.dtype.hasobject:
            return None
        whole = item
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        if isinstance(whole, np.memmap) and Path(whole.filename or "").parent == self.folder:
            offset = whole.offset + item.ctypes.data - whole.ctypes.data
            return _mapped_view, (whole.filename, item.shape, item.dtype, offset, item.strides)
        np.save(path := self._new_path(".npy"), item)
        return _mapped_array, (path,)


@functools.lru_cache(maxsize=3)  # a directed graph, its reverse and its undirected form
def _mapped_graph(path: Path) -> Graph:
    return Graph.load(path, mmap=True)


def _mapped_array(path: Path) -> Array:
    return np.asarray(np.load(path, mmap_mode="r"))


def _mapped_view(path: Path, shape: Any, dtype: Any, offset: int, strides: Any) -> Array:
    return np.ndarray(shape, dtype, np.memmap(path, mode="r"), offset, strides)
