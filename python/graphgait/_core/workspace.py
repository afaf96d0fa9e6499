"""Where a job keeps its matrices with a row for each node: in memory, or in files.

`linalg.by_blocks` and `Steps` make all such matrices, and ask `current` where. A matrix in a file
is written in order and then mapped, so the system can drop its pages whenever memory is short.
"""

import errno
import math
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from graphgait import _native
from graphgait._core import checks, messages, progress, threads
from graphgait._core.checks import Array

#: Without a budget, a job may take this share of the memory that is available when it starts.
DEFAULT_SHARE = 0.8
_UNITS = {"": 1, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}


def as_bytes(memory: int | float | str) -> float:
    """A number of bytes, or a text such as "8GB"."""
    if not isinstance(memory, str):
        return checks.positive("memory", memory)
    if not (found := re.fullmatch(r"(\d+\.?\d*) ?([KMGT]?)B?", memory.strip().upper())):
        raise ValueError(
            f'memory must be a number of bytes or a size such as "8GB", not {memory!r}'
        )
    return checks.positive("memory", float(found[1]) * _UNITS[found[2]])


@dataclass(frozen=True)
class Matrix:
    """A matrix that is to be made: `block` gives its rows for each of the `slices`."""

    shape: tuple[int, int]
    dtype: Any
    block: Callable[[slice], Array]
    slices: Sequence[slice]

    def write(self, file: IO[bytes], slices: Sequence[slice], done: Callable[[], Any]) -> None:
        """Makes some of the blocks, and writes each at its place."""
        lock, row_bytes = threading.Lock(), self.shape[1] * np.dtype(self.dtype).itemsize

        def write_block(rows: slice) -> None:
            values = checks.clean(self.block(rows), self.dtype)
            with lock:
                file.seek(rows.start * row_bytes)
                file.write(values.data)
                done()

        with _current.set(None):  # what a block makes for itself is small
            threads.each(write_block, slices)
        file.flush()


class Panels:
    """A matrix that is kept as panels of columns, and read a few rows at a time."""

    def __init__(self, panels: Sequence[Array]) -> None:
        self.panels, self.dtype = panels, panels[0].dtype
        self.shape = len(panels[0]), sum(panel.shape[1] for panel in panels)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Array | slice) -> Array:
        return np.hstack([panel[rows] for panel in self.panels])


@dataclass(eq=False)
class Workspace:
    """Keeps matrices in files without names, which the system removes however the process ends."""

    folder: Path
    num_nodes: int
    budget: float

    @property
    def panel_width(self) -> int:
        """The columns that are smoothed at a time. That takes three panels of 2-byte values, and
        two cache lines for a row are faster than one."""
        return 64 if 3 * 2 * 64 * self.num_nodes <= self.budget / 2 else 32

    def disk_needed(self, peak: float) -> float:
        """For a job whose matrices take this many bytes at their peak."""
        return peak

    def made(self, matrices: Sequence[Matrix]) -> list[Array]:
        """The matrices, read-only."""
        found = []
        total = sum(len(matrix.slices) for matrix in matrices)
        with progress.bar("blocks", total=total, leave=False) as bar:
            for matrix in matrices:
                with tempfile.TemporaryFile(dir=self.folder) as file:
                    matrix.write(file, matrix.slices, bar.update)
                    found.append(np.asarray(np.memmap(file, matrix.dtype, "r", 0, matrix.shape)))
        return found


@dataclass(frozen=True)
class _Settings:
    budget: float | None = None
    folder: Path | None = None
    #: A kind of workspace that is used whatever the budget.
    kind: Callable[[Path, int, float], Workspace] | None = None


_NO_SETTINGS = _Settings()
_settings: ContextVar[_Settings] = ContextVar("workspace settings", default=_NO_SETTINGS)
_current: ContextVar[Workspace | None] = ContextVar("workspace", default=None)


@contextmanager
def configured(
    memory: int | float | str | None = None,
    folder: Path | None = None,
    kind: Callable[[Path, int, float], Workspace] | None = None,
) -> Iterator[None]:
    """Sets the budget, the folder or the kind of workspace for the block's jobs."""
    given: dict[str, Any] = {"budget": memory and as_bytes(memory), "folder": folder, "kind": kind}
    with _settings.set(replace(_settings.get(), **{k: v for k, v in given.items() if v})):
        yield


@contextmanager
def for_job(num_nodes: int, peak: float, least: float) -> Iterator[None]:
    """Keeps the block's matrices in files, if in memory they would pass the budget.

    They take about `peak` bytes. The job needs `least` bytes of memory even so.
    """
    settings = _settings.get()
    budget = settings.budget or DEFAULT_SHARE * _native.memory_available()
    if current(num_nodes) or (peak + least <= budget and settings.kind is None):
        yield
        return
    folder = settings.folder or Path(tempfile.gettempdir())
    workspace = (settings.kind or Workspace)(folder, num_nodes, budget)
    needed, free = workspace.disk_needed(peak), shutil.disk_usage(folder).free
    if needed > free:
        problem = f"the work needs about {_size(needed)} of disk, but {_size(free)} are free"
        raise OSError(errno.ENOSPC, problem, str(folder))
    if least > budget:
        messages.warn(f"this graph needs up to {_size(least)} of memory, not {_size(budget)}")
    messages.note(f"working on disk: up to about {_size(needed)} in {folder}")
    with _current.set(workspace):
        yield


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"


def current(rows: int) -> Workspace | None:
    """Where a matrix with this many rows belongs; None for memory."""
    workspace = _current.get()
    return workspace if workspace is not None and rows == workspace.num_nodes else None
