"""Walks and pattern distributions, sharded over Ray workers into a folder of Parquet files.

The shards, in the order of their names, hold exactly the single-machine result. The folder must
be at the same path for every worker.
"""

import copy
import functools
import json
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from graphgait import _native
from graphgait._core import checks, extras, progress
from graphgait._core.atomic import replacing
from graphgait._core.checks import Array
from graphgait._core.messages import StrPath, about
from graphgait.graph import Graph, GraphLike, as_graph
from graphgait.io import output
from graphgait.storage import store
from graphgait.walks import WalkPlan
from graphgait.walks.anonymous import distribution_blocks

with extras.needs("ray"):
    import ray

# Parquet readers pass over names that start with an underscore.
MANIFEST, GRAPH = "_manifest.json", "_graph.gg"
_SHARD_STEPS = 1 << 26
# Ray keeps the first token that it sees for the life of the process.
_TOKEN = secrets.token_hex(32)

__all__ = ["patterns", "start_local_ray", "walks"]


def walks(
    g: GraphLike,
    folder: StrPath,
    length: int = 8,
    walks_per_node: int = 100,
    starts: Any = None,
    p: float = 1.0,
    q: float = 1.0,
    seed: int | None = None,
    **options: Any,
) -> list[Path]:
    """Writes the rows of `random_walks`, and returns the shards' paths.

    A rerun makes only the missing shards, with the first run's seed if `seed` is None.

    Args:
        g, length, walks_per_node, starts, p, q, seed: As for `random_walks`.
        folder: A new or empty folder, or that of an earlier run.
        options: `address`, a Ray cluster's (by default the Ray in use, or a new local one);
            `shard_size`, in starts; `num_threads` for each task, by default 1; `verbose`;
            and `temporal` and `metapath`, as for `random_walks`.

    Example:
        >>> [path.name for path in gg.cluster.walks(gg.Graph.from_edges([0], [1]), "walks")]
        ['part-0000000000.parquet']
    """
    return _run("walks", g, Path(folder), (length, walks_per_node, starts, p, q), seed, **options)


def patterns(
    g: GraphLike,
    folder: StrPath,
    length: int = 8,
    walks_per_node: int = 100,
    starts: Any = None,
    p: float = 1.0,
    q: float = 1.0,
    seed: int | None = None,
    **options: Any,
) -> list[Path]:
    """Writes the entries of `walk_distribution`, and returns the shards' paths.

    Args:
        g, folder, length, walks_per_node, starts, p, q, seed, options: As for `walks`.

    Example:
        >>> len(gg.cluster.patterns(gg.Graph.from_edges([0], [1]), "patterns", shard_size=1))
        2
    """
    _native.pattern_count(checks.count("length", length))
    return _run(
        "patterns", g, Path(folder), (length, walks_per_node, starts, p, q), seed, **options
    )


def _earlier_manifest(folder: Path) -> dict[str, Any]:
    if (folder / MANIFEST).exists():
        with about(folder / MANIFEST):
            return dict(json.loads((folder / MANIFEST).read_text()))
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise ValueError(f"{folder} holds other files and no manifest; give a new or empty folder")
    return {}


def _run(
    job: str,
    g: GraphLike,
    folder: Path,
    law: tuple[int, int, Any, float, float],
    seed: int | None,
    address: str | None = None,
    shard_size: int | None = None,
    num_threads: int | None = None,
    verbose: bool = False,
    temporal: bool = False,
    metapath: Sequence[str] | None = None,
) -> list[Path]:
    folder, graph = folder.resolve(), as_graph(g)
    earlier = _earlier_manifest(folder)
    seed = earlier.get("seed") if seed is None else seed
    plan = WalkPlan(graph, *law, seed, num_threads or 1, False, temporal, metapath)
    if shard_size is None:
        shard_size = earlier.get(
            "shard_size", max(_SHARD_STEPS // (plan.length * plan.walks_per_node), 1)
        )
    manifest = {
        "version": 1,
        "job": job,
        "graph": graph.fingerprint(),
        "starts": None if plan.starts is None else store.checksum({}, {"starts": plan.starts}),
        "length": plan.length,
        "walks_per_node": plan.walks_per_node,
        "p": float(plan.p),
        "q": float(plan.q),
        "temporal": bool(temporal) or None,
        "metapath": plan.metapath and list(plan.metapath),
        "seed": plan.seed,
        "shard_size": checks.count("shard_size", shard_size),
    }
    if differing := [
        name for name, value in manifest.items() if earlier and earlier.get(name) != value
    ]:
        raise ValueError(
            f"{folder} holds a run with another {' and '.join(differing)}; give a new folder"
        )
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps(manifest, indent=2))

    firsts = range(0, plan.num_starts, shard_size)
    shards = [folder / f"part-{number:010}.parquet" for number in range(len(firsts))]
    missing = [
        (path, first) for path, first in zip(shards, firsts, strict=True) if not path.exists()
    ]
    if missing:
        graph.save(folder / GRAPH)
        with (
            _connected(address),
            progress.shown(verbose),
            progress.bar("shards", total=len(shards), initial=len(shards) - len(missing)) as bar,
        ):
            most = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
            if plan.threads > most > 0:  # Ray would wait for a larger machine forever
                raise ValueError(
                    f"each task is to have {plan.threads} threads, but Ray's largest node has "
                    f"{most:g} CPUs"
                )
            task, starts = (
                ray.remote(num_cpus=plan.threads, max_retries=3)(_write_shard),
                ray.put(plan.starts),
            )
            running = [
                task.remote(manifest, path, first, starts, plan.threads) for path, first in missing
            ]
            try:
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
    # What killed workers left unfinished, and the workers' copy of the graph.
    for leftover in (*folder.glob(".part-*.part"), folder / GRAPH):
        leftover.unlink(missing_ok=True)
    return shards


@contextmanager
def _connected(address: str | None) -> Iterator[None]:
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in (None, "auto", current):
            raise ValueError(
                f"this process is connected to the Ray at {current}, not {address}; leave the "
                "address out, or call ray.shutdown first"
            )
        yield
        return
    if address is None:
        start_local_ray()
    else:
        ray.init(address, log_to_driver=False)
    try:
        yield
    finally:
        ray.shutdown()


def start_local_ray(num_cpus: int | None = None) -> None:
    """A Ray for this machine alone: on loopback, without a dashboard, and reporting to no one.

    Args:
        num_cpus: By default all.

    Example:
        >>> gg.cluster.start_local_ray(2)  # doctest: +SKIP
    """
    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this keeps Ray on loopback on every system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # Even with reporting off, Ray asks cloud metadata addresses where it runs. Its processes
        # need no HTTP, and with a proxy that has no host each request fails before it is sent.
        "http_proxy": "http://",
        "no_proxy": "127.0.0.1,localhost",
        # Without a token, Ray would make one and leave it in the home folder.
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN,
    }
    loopback = mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
    with mock.patch.dict(os.environ, settings), loopback:
        ray.init(
            "local",
            num_cpus=num_cpus,
            include_dashboard=False,
            log_to_driver=False,
            logging_level="error",
        )


@functools.lru_cache(maxsize=1)
def _open(folder: Path, fingerprint: str) -> tuple[Graph, output.Output]:
    """Once for each worker, which maps the graph and so shares it with the machine's others."""
    g = Graph.load(folder / GRAPH, mmap=True)
    if g.fingerprint() != fingerprint:
        raise ValueError(f"{folder / GRAPH} is not the graph that the manifest names")
    return g, output.Output(folder / "part.parquet", g.nodes, (".parquet",))


def _write_shard(
    manifest: dict[str, Any], path: Path, first: int, starts: Array | None, threads: int
) -> None:
    g, shared = _open(path.parent, manifest["graph"])
    out = copy.copy(shared)
    out.path = path
    plan = WalkPlan(
        g,
        manifest["length"],
        manifest["walks_per_node"],
        starts,
        manifest["p"],
        manifest["q"],
        manifest["seed"],
        threads,
        temporal=manifest["temporal"] is not None,
        metapath=manifest["metapath"],
    )
    own = range(plan.num_starts)[first : first + manifest["shard_size"]]
    if manifest["job"] == "walks":
        rows = range(own.start * plan.walks_per_node, own.stop * plan.walks_per_node)
        output.write_walks(out, (len(rows), plan.length), plan.blocks(rows=rows))
    else:
        nodes = plan.start_nodes()[own.start : own.stop]
        output.write_patterns(
            out, nodes, _native.patterns(plan.length), distribution_blocks(plan, own)
        )
