"""A link model's answers for many nodes, sharded over Ray's workers."""

import copy
from pathlib import Path
from typing import Any

from graphgait._core import checks, progress, threads
from graphgait._core.messages import StrPath
from graphgait.cluster import shards
from graphgait.io.answers import links_writer
from graphgait.storage import store
from graphgait.tasks.links import frames, reasons
from graphgait.tasks.links.predictor import LinkPredictor

_SHARD_NODES = 1 << 15


def links(
    model: LinkPredictor,
    folder: StrPath,
    k: int = 10,
    *,
    reasons: bool = False,
    address: str | None = None,
    shard_size: int | None = None,
    num_threads: int | None = None,
    **question: Any,
) -> list[Path]:
    """Writes the rows of `LinkPredictor.to_frame`, and returns the shards' paths.

    A rerun makes only the missing shards.

    Args:
        model: A fitted model.
        folder: A new or empty folder, or that of an earlier run.
        k: The answers for each node.
        reasons: Whether to add each pair's strongest paths and signals.
        address, shard_size, num_threads: As for `walks`.
        question: `ids`, `type`, `among`, `exclude`, `similar`, `repeats` and `relation`, as for
            `to_frame`.

    Example:
        >>> g = gg.Graph.from_edges([0, 1, 2], [1, 2, 3])
        >>> model = gg.LinkPredictor(method="adamic_adar").fit(g)
        >>> len(gg.cluster.links(model, "links", k=1, shard_size=2))
        2
    """
    model, folder = model._as_fitted(), Path(folder).resolve()
    if question.get("basket") is not None:
        raise ValueError("a basket has one row of answers, which needs no Ray")
    search = frames.resolved(model, model.state_, frames.Question(k, **question))
    if shard_size is None:
        shard_size = shards.earlier_manifest(folder).get("shard_size", _SHARD_NODES)
    lists = {"asked": search.asked} | ({} if search.among is None else {"among": search.among})
    manifest = {
        "version": 1,
        "job": "links",
        "model": model._fingerprint(),
        "seed": model.seed_,
        "nodes": store.checksum({}, lists),
        "exclude": search.exclude and search.exclude.fingerprint(),
        "question": [search.k, search.similar, search.repeats, search.relation, bool(reasons)],
        "shard_size": checks.count("shard_size", shard_size),
    }
    parts = shards.parquet_shards(folder, len(search.asked), shard_size)
    with (
        shards.running(folder, manifest, address, num_threads) as run,
        progress.shown(model.verbose),
    ):
        for_workers = copy.copy(model).set_params(verbose=False, num_threads=run.num_threads)
        run.make(lambda path, own: _write(for_workers, search, reasons, path, own), parts)
    return list(parts)


def _write(
    model: LinkPredictor, search: frames.Search, has_reasons: bool, path: Path, own: slice
) -> None:
    state = model.state_
    found = frames.searched(model, state, search._replace(asked=search.asked[own]))
    texts = None
    if has_reasons:
        with threads.using(model.num_threads):
            texts = reasons.texts(state, found.pairs, search.relation)
    links_writer(path, state.nodes, found.has_sides)(found.ends, found.scores, texts)
