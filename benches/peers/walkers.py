"""Each library's fastest way to walk a ready graph.

An adapter takes a graph's name and a kind of walk, and returns
`walk(starts, walks_per_start, length, threads)`; or None if it cannot make that kind.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from benches import inputs

Walk = Callable[[Any, int, int, int], Any]
#: Whether the graph is weighted, p and q.
KINDS = {
    "uniform": (False, 1.0, 1.0),
    "weighted": (True, 1.0, 1.0),
    "p=0.25": (False, 0.25, 1.0),
    "q=0.5": (False, 1.0, 0.5),
    "q=2": (False, 1.0, 2.0),
}


def graphgait(name: str, kind: str) -> Walk:
    import graphgait as gg

    weighted, p, q = KINDS.get(kind, KINDS["uniform"])
    g, call = (
        inputs.graph(name, weighted),
        gg.walk_distribution if kind == "patterns" else gg.random_walks,
    )
    return lambda starts, each, length, threads: call(g, length, each, starts, p, q, None, threads)


def _torch_operator(name: str, kind: str, operator: Any) -> Walk:
    """The operator itself: a Python wrapper would sort the edges at every call."""
    import torch

    _, p, q = KINDS[kind]
    indptr, indices = (
        torch.from_numpy(inputs.csr(name, part)).long() for part in ("indptr", "indices")
    )

    def walk(starts: Any, each: int, length: int, threads: int) -> Any:
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        starts = torch.from_numpy(starts if each == 1 else starts.repeat(each))
        return operator(indptr, indices, starts, length - 1, p, q)

    return walk


def torch_cluster(name: str, kind: str) -> Walk | None:
    """It takes no weights. With q = 0.5 it runs, but does not follow node2vec's law."""
    import torch
    import torch_cluster as _  # noqa: F401 (registers the operator)

    operator = torch.ops.torch_cluster.random_walk
    return None if kind in ("weighted", "q=0.5") else _torch_operator(name, kind, operator)


def pyg_lib(name: str, kind: str) -> Walk | None:
    import pyg_lib as _  # noqa: F401 (registers the operator)
    import torch

    return _torch_operator(name, kind, torch.ops.pyg.random_walk) if kind == "uniform" else None


@functools.lru_cache(maxsize=1)
def ensmallen_graph(name: str, weighted: bool = False, text_ids: bool = False) -> Any:
    from ensmallen import Graph

    return Graph.from_csv(
        edge_path=str(inputs.edge_file(name, text_ids, weighted)),
        edge_list_separator="\t",
        edge_list_header=False,
        sources_column_number=0,
        destinations_column_number=1,
        weights_column_number=2 if weighted else None,
        edge_list_numeric_node_ids=not text_ids,
        directed=False,
        verbose=False,
    )


def ensmallen(name: str, kind: str) -> Walk:
    """It draws the starts itself, and takes its threads from the environment."""
    weighted, p, q = KINDS[kind]
    g = ensmallen_graph(name, weighted)
    g.enable()
    biases = {} if p == q == 1 else {"return_weight": 1 / p, "explore_weight": 1 / q}
    # Its default, at most 100 neighbours of a hub, is faster than the exact law. It keeps that.
    return lambda starts, each, length, _: g.random_walks(
        len(starts), walk_length=length, iterations=each, **biases
    )


def pecanpy(name: str, kind: str) -> Walk:
    """The compiled loop, without the mapping of every step to an id that follows it."""
    import numba
    from numba_progress import ProgressBar
    from pecanpy import pecanpy as modes

    weighted, p, q = KINDS[kind]
    first_order = modes.PreCompFirstOrder if weighted else modes.FirstOrderUnweighted
    g = (first_order if p == q == 1 else modes.SparseOTF)(p=p, q=q)
    g.indptr, g.indices = (
        inputs.csr(name, part).astype(np.uint32) for part in ("indptr", "indices")
    )
    g.data = (
        inputs.csr(name, "weights").astype(np.float32)
        if weighted
        else np.ones(len(g.indices), np.float32)
    )
    g.set_node_ids(None, implicit_ids=True, num_nodes=len(g.indptr) - 1)
    g.preprocess_transition_probs()
    has_neighbours, move = g.get_has_nbrs(), g.get_move_forward()

    def walk(starts: Any, each: int, length: int, threads: int) -> Any:
        numba.set_num_threads(threads)
        starts = starts.astype(np.uint32).repeat(each)
        return g._random_walks(
            len(starts), length - 1, None, starts, has_neighbours, move, progress
        )

    progress = ProgressBar(total=1, disable=True)
    return walk
