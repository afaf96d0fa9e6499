"""Reading a graph from a file of any supported format."""

from __future__ import annotations

import io
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from graphgait import _checks
from graphgait import ids as node_ids
from graphgait._checks import Array
from graphgait.graph import Graph
from graphgait.io import source as sources
from graphgait.io.atomic import StrPath
from graphgait.io.edge_columns import Choices, pick_columns
from graphgait.io.edge_list import Reading, read_text
from graphgait.io.nodes import parquet_ids, read_ids

_TEXT_FORMATS = ("edgelist", "csv", "tsv", "snap", "konect", "adjlist")
FORMATS = (*_TEXT_FORMATS, "mtx", "parquet", "npz", "graphgait")


def read_graph(
    path: StrPath,
    directed: bool | None = None,
    weight: int | str | bool | None = None,
    header: bool | None = None,
    format: str | None = None,
    nodes: Iterable[Any] | StrPath | int | None = None,
    *,
    source: int | str | None = None,
    target: int | str | None = None,
    comments: bool | None = None,
) -> Graph:
    """Reads a graph from a file, or from standard input for `-`. See docs/files.md.

    Nodes are in ascending order of id. Options left at None follow the file, and where the file
    leaves one open, the error names it.

    Args:
        directed: By default what the file declares; a plain edge list is undirected.
        weight: The weights' column, by name or number from 0; False for no weights.
        header: Whether the first row names the columns.
        format: One of `FORMATS`; by default told from the content and the extension.
        nodes: Ids that are nodes even without edges: a sequence, a file with one on each
            line, or a number n for 0..n-1.
        source, target: The columns of the two ends.
        comments: Whether lines such as `#rust #python` are comments (True) or edges (False).
    """
    choices = Choices(source, target, weight, header)
    return read_and_report(path, directed, choices, format, nodes, comments).graph


def read_and_report(
    path: StrPath,
    directed: bool | None,
    choices: Choices,
    format: str | None = None,
    nodes: Any = None,
    comments: bool | None = None,
) -> Reading:
    _checks.choice("format", format, (None, *FORMATS))
    _checks.choice("directed", directed, (None, True, False))
    with sources.opened(path) as (stream, kind):
        if format is not None:
            kind = "text" if format in _TEXT_FORMATS else format
        if kind == "text":
            is_adjlist = format is None and sources.suffix(path) in (".adjlist", ".adj")
            reading = read_text(
                stream, "adjlist" if is_adjlist else format, directed, choices, comments
            )
        elif kind == "parquet":
            reading = _read_parquet(stream, bool(directed), choices)
        elif kind != "graphgait":
            reading = _read_matrix(stream, kind, directed, choices.weight is not False)
        elif not sources.is_file(path):
            raise ValueError("a stored graph must be given by its path")
    if kind == "graphgait":
        reading = _read_stored(path, directed, choices.weight is not False)
    if nodes is None:
        return reading
    if isinstance(nodes, int | np.integer):
        nodes = np.arange(_checks.count("nodes", nodes, 0, 2**31 - 1))
    elif isinstance(nodes, str) or hasattr(nodes, "__fspath__"):
        nodes = read_ids(nodes)
    return replace(reading, graph=reading.graph.with_nodes(nodes))


def _named(g: Graph, ids: Array) -> Graph:
    return Graph(g._csr, node_ids.frozen(ids))


def _read_stored(path: StrPath, directed: bool | None, weighted: bool) -> Reading:
    g = Graph.load(path)
    if directed not in (None, g.directed) or (g.weights is not None and not weighted):
        directed = g.directed if directed is None else directed
        weights = g.weights if weighted else None
        g = _named(Graph.from_edges(*g.arcs(), weights, directed, g.num_nodes), g.ids)
    return Reading(g, g.num_edges, [])


def _read_parquet(stream: Any, directed: bool, choices: Choices) -> Reading:
    table = sources.read_parquet(stream)
    columns = pick_columns(table.column_names, table.num_columns, [], choices)
    (sources_, src), (targets, dst) = (
        parquet_ids(table, c) for c in (columns.source, columns.target)
    )
    ids, numbers = node_ids.in_file_order(sources_, targets)
    numbers = numbers.astype(np.int32)
    weights = (
        None
        if columns.weight is None
        else table[columns.weight].cast("float64", safe=False).to_numpy()
    )
    g = Graph.from_edges(numbers[src], numbers[len(sources_) + dst], weights, directed, len(ids))
    return Reading(_named(g, ids), table.num_rows, columns.notes)


def _read_matrix(stream: Any, kind: str, directed: bool | None, weighted: bool) -> Reading:
    import scipy.io
    import scipy.sparse as sp

    if kind == "mtx":
        text = io.TextIOWrapper(io.BytesIO(stream.read()), encoding="utf-8-sig", errors="replace")
        try:
            a = sp.coo_array(scipy.io.mmread(io.BytesIO(text.read().encode())))
        except OverflowError as error:
            raise ValueError(str(error)) from error
    elif kind == "npz" and "sparse" in (arrays := sources.read_npz(stream)):
        a = _checks.matrix("the matrix", arrays["sparse"])
    else:
        raise ValueError(
            f"this .{kind} file is not a format for graphs; save the adjacency matrix with "
            "scipy.sparse.save_npz, or the edges as text or Parquet"
        )
    g = Graph.from_scipy(a if weighted else a != 0, directed)
    if kind == "mtx":
        g = _named(g, np.arange(1, g.num_nodes + 1))
    return Reading(g, g.num_edges, [])
