"""Drop-in replacements for other libraries' calls."""

from __future__ import annotations

import numpy as np

from graphgait import _checks, _extras
from graphgait.graph import Graph
from graphgait.walks import random_walks

with _extras.needs("train"):
    import torch


def random_walk(
    row: torch.Tensor,
    col: torch.Tensor,
    start: torch.Tensor,
    walk_length: int,
    p: float = 1,
    q: float = 1,
    coalesced: bool = True,
    num_nodes: int | None = None,
    return_edge_indices: bool = False,
    *,
    seed: int | None = None,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
    """`torch_cluster.random_walk`, with its conventions.

    Edges are directed, a repeated edge is that much more likely, `walk_length` counts steps, and
    a dead end repeats its node, with the edge index -1. Edge indices refer to the edges sorted by
    `(row, col)` if `coalesced`, and else to their given order. `torch.manual_seed` has no effect:
    pass `seed`.
    """
    src, dst = _checks.integers("row", row), _checks.integers("col", col)
    starts = _checks.integers("start", start)
    if num_nodes is None:
        num_nodes = 1 + max(int(ends.max(initial=-1)) for ends in (src, dst, starts))
    g = Graph.from_edges(src, dst, None, True, num_nodes)
    if g.num_edges < len(src):
        g = Graph.from_edges(src, dst, np.ones(len(src)), True, num_nodes)
    length = _checks.count("walk_length", walk_length, 0) + 1
    walks = random_walks(g, length, 1, starts, p, q, seed)
    stuck = walks < 0
    last = walks[np.arange(len(walks)), length - 1 - stuck.sum(axis=1)]
    nodes = np.where(stuck, last[:, None], walks).astype(np.int64)
    result = torch.from_numpy(nodes).to(start.device)
    if not return_edge_indices:
        return result

    keys = src.astype(np.int64) * num_nodes + dst
    order = np.argsort(keys, kind="stable")
    taken = ~stuck[:, 1:]
    places = keys[order].searchsorted((nodes[:, :-1] * num_nodes + nodes[:, 1:])[taken])
    edges = np.full(taken.shape, -1, dtype=np.int64)
    edges[taken] = places if coalesced else order[places]
    return result, torch.from_numpy(edges).to(start.device)
