"""Walks and pattern distributions, sharded by their starts into Parquet files."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from graphgait import _native
from graphgait._core import checks, progress
from graphgait._core.checks import Array
from graphgait._core.messages import StrPath
from graphgait.cluster import shards
from graphgait.graph import Graph, GraphLike, as_graph
from graphgait.io import output
from graphgait.storage import store
from graphgait.walks import WalkPlan
from graphgait.walks.anonymous import distribution_blocks

_SHARD_STEPS = 1 << 26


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
    earlier = shards.earlier_manifest(folder)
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
    parts = shards.parquet_shards(folder, plan.num_starts, shard_size)
    with shards.running(folder, manifest, address, num_threads) as run, progress.shown(verbose):
        run.make(_ShardWriter(graph, plan.starts, manifest, folder), parts)
    return list(parts)


@dataclass
class _ShardWriter:
    """A worker's part: it writes the walks or patterns of some starts."""

    graph: Graph
    starts: Array | None
    manifest: dict[str, Any]
    folder: Path

    @cached_property
    def _output(self) -> output.Output:
        return output.Output(self.folder / "part.parquet", self.graph.nodes, (".parquet",))

    def __call__(self, path: Path, own: slice) -> None:
        manifest, out = self.manifest, copy.copy(self._output)
        out.path = path
        plan = WalkPlan(
            self.graph,
            manifest["length"],
            manifest["walks_per_node"],
            self.starts,
            manifest["p"],
            manifest["q"],
            manifest["seed"],
            None,
            temporal=manifest["temporal"] is not None,
            metapath=manifest["metapath"],
        )
        if manifest["job"] == "walks":
            rows = range(own.start * plan.walks_per_node, own.stop * plan.walks_per_node)
            output.write_walks(out, (len(rows), plan.length), plan.blocks(rows=rows))
        else:
            blocks = distribution_blocks(plan, range(own.start, own.stop))
            output.write_patterns(
                out, plan.start_nodes()[own], _native.patterns(plan.length), blocks
            )
