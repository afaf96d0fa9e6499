"""What every reader of graphs takes and gives."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from graphgait.graph import Graph
from graphgait.tables.edge_columns import EdgeOptions
from graphgait.tables.edges import EdgeList


@dataclass(frozen=True)
class ReadOptions(EdgeOptions):
    """The user's options, as `read_graph` describes them. None follows the file."""

    header: bool | None = None
    comments: bool | None = None
    #: Whether the caller needs the rows as they are listed.
    keeps_rows: bool = False

    @property
    def name_columns(self) -> bool:
        """Whether they speak of columns, so that the file is an edge list."""
        return any(
            c is not None and not isinstance(c, bool)
            for c in (self.source, self.target, self.weight, self.time)
        )


@dataclass(frozen=True)
class Reading:
    """A graph, and how many edges its file lists, repeats included."""

    graph: Graph
    listed: int
    #: If they were asked for, and the format has rows.
    rows: EdgeList | None = None

    def facts(self) -> list[str]:
        """What the graph is like, a few words for each fact."""
        g = self.graph
        linked = np.diff(g.indptr) > 0
        if g.directed:
            linked[g.indices] = True
        sides = (
            []
            if g.num_left is None
            else [f"bipartite ({g.num_left:,} left and {g.num_nodes - g.num_left:,} right)"]
        )
        return [
            f"{g.num_nodes:,} nodes",
            f"{g.num_edges:,} edges",
            "directed" if g.directed else "undirected",
            "unweighted" if g.weights is None else "weighted",
            f"{self.listed - g.num_edges:,} repeats merged",
            f"{g.num_self_loops:,} self-loops",
            f"{g.num_nodes - np.count_nonzero(linked):,} isolated nodes",
            *sides,
        ]


def reading_of(edges: EdgeList, options: ReadOptions) -> Reading:
    """The graph of what a file declares, as far as the options do not overrule that."""
    if options.weight is False:
        edges = replace(edges, weights=None)
    if options.directed is not None:
        edges = replace(edges, directed=options.directed)
    edges.check_weights()
    return Reading(
        Graph(edges.build(), edges.ids), len(edges.src), edges if options.keeps_rows else None
    )
