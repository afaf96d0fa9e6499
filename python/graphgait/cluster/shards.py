"""The shard runner: a folder, a manifest of what it is for, and tasks that each leave a file."""

import functools
import json
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from graphgait._core import extras, progress, threads
from graphgait._core.atomic import replacing
from graphgait._core.messages import about
from graphgait.cluster import sharing
from graphgait.cluster.connection import connected

with extras.needs("ray"):
    import ray

# Parquet readers pass over names that start with an underscore.
MANIFEST = "_manifest.json"


def earlier_manifest(folder: Path) -> dict[str, Any]:
    """That of the run that the folder holds; empty for a new or empty folder."""
    if (folder / MANIFEST).exists():
        with about(folder / MANIFEST):
            return dict(json.loads((folder / MANIFEST).read_text()))
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise ValueError(f"{folder} holds other files and no manifest; give a new or empty folder")
    return {}


def parquet_shards(folder: Path, count: int, size: int) -> dict[Path, slice]:
    """A file for each `size` of `count` items."""
    return {
        folder / f"part-{number:010}.parquet": slice(first, min(first + size, count))
        for number, first in enumerate(range(0, count, size))
    }


class Run:
    """Has Ray's workers make the missing shards. It connects when the first is needed."""

    def __init__(self, folder: Path, address: str | None, num_threads: int, stack: ExitStack):
        self.folder, self.address, self.num_threads = folder, address, num_threads
        self._stack, self._sharing = stack, sharing.Sharing(folder)

    @functools.cached_property
    def _task(self) -> Any:
        self._stack.enter_context(connected(self.address))
        most = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
        if self.num_threads > most > 0:  # Ray would wait for a larger machine forever
            raise ValueError(
                f"each task is to have {self.num_threads} threads, but Ray's largest node has "
                f"{most:g} CPUs"
            )
        return ray.remote(num_cpus=self.num_threads, max_retries=3)(_make_shard)

    def make[Shard](self, work: Callable[[Path, Shard], Any], shards: Mapping[Path, Shard]) -> None:
        """Calls `work(path, shard)` for each path that does not exist. Its last step must be to
        create that file. A killed worker's shard is made again."""
        missing = {path: shard for path, shard in shards.items() if not path.exists()}
        if not missing:
            return
        task, pickled = self._task, ray.put(self._sharing.dumps(work))
        running = [task.remote(pickled, *shard, self.num_threads) for shard in missing.items()]
        made = len(shards) - len(missing)
        try:
            with progress.bar("shards", total=len(shards), initial=made, leave=False) as bar:
                while running:
                    done, running = ray.wait(running)
                    ray.get(done)
                    bar.update()
        except ray.exceptions.RayError as error:
            raise OSError(
                f"a shard failed, and a rerun will resume: {getattr(error, 'cause', error)}"
            ) from error
        finally:
            for reference in running:
                ray.cancel(reference)


@contextmanager
def running(
    folder: Path, manifest: dict[str, Any], address: str | None, num_threads: int | None
) -> Iterator[Run]:
    """A run in a folder that is new, or holds an earlier run with the same manifest."""
    earlier, manifest = earlier_manifest(folder), json.loads(json.dumps(manifest))
    if differing := [name for name in manifest if earlier and earlier.get(name) != manifest[name]]:
        raise ValueError(
            f"{folder} holds a run with another {' and '.join(differing)}; give a new folder"
        )
    count = threads.count(1 if num_threads is None else num_threads)
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps(manifest, indent=2))
    try:
        with ExitStack() as stack:
            yield Run(folder, address, count, stack)
    finally:  # what killed workers left unfinished, and the workers' copies of the inputs
        for leftover in (*folder.glob(".part-*.part"), *folder.glob(f"{sharing.PREFIX}*")):
            leftover.unlink(missing_ok=True)


@functools.lru_cache(maxsize=1)
def _unpickled(pickled: bytes) -> Any:
    """Once for each worker, so that what the work builds on first use serves its other shards."""
    return pickle.loads(pickled)


def _make_shard(pickled: bytes, path: Path, shard: Any, num_threads: int) -> None:
    with threads.using(num_threads):
        _unpickled(pickled)(path, shard)
