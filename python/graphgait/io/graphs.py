"""Reading a graph from a file of any supported format."""

from __future__ import annotations

import logging
import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import LOGGER, InputError, Option, StrPath, note, warn
from graphgait.graph import Graph
from graphgait.io import edge_list, markup, matrices, neighbour_lists
from graphgait.io import source as sources
from graphgait.io.npy import read_ids
from graphgait.io.reading import Reading, ReadOptions, reading_of
from graphgait.io.text import TextTable
from graphgait.tables import edges as edge_tables
from graphgait.tables.edge_columns import lists_neighbours

_EDGE_LISTS = ("edgelist", "csv", "tsv", "snap", "konect")
_TEXT = (*_EDGE_LISTS, "triples", "adjlist", "sif", "metis", "dimacs", "adjacency", "incidence")
FORMATS = (*_TEXT, *markup.TITLES, "mtx", "parquet", "npz", "graphgait")
#: Formats that the content alone may not show.
_EXTENSIONS = {
    ".adjlist": "adjlist",
    ".adj": "adjlist",
    ".sif": "sif",
    ".metis": "metis",
    ".triples": "triples",
    ".graphml": "graphml",
    ".gexf": "gexf",
    ".gml": "gml",
}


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
    bipartite: bool | None = None,
) -> Graph:
    """Reads a graph, with its nodes in ascending order of id. See docs/files.md.

    Options left at None follow the file. Where the file leaves one open, the error names it. How
    the file was understood goes to the logger `graphgait`, at the level `INFO`.

    Args:
        path: A file, a folder of Parquet parts, or `-` for standard input.
        directed: By default what the file declares; a plain edge list is undirected.
        weight: The weights' column, by name or number from 0; False for no weights.
        header: Whether the first row names the columns.
        format: One of `FORMATS`; by default told from the content and the extension.
        nodes: Ids that are nodes even without edges: a sequence, a file with one on each
            line, or a number n for 0..n-1.
        source, target: The columns of the two ends.
        comments: Whether lines such as `#rust #python` are comments (True) or edges (False).
        bipartite: Whether the two ends are different kinds of node, each with ids of its own.

    Example:
        >>> _ = Path("ratings.csv").write_text("user_id,item_id\\n1,1\\n1,2\\n")
        >>> gg.read_graph("ratings.csv")
        Graph(num_nodes=3, num_edges=2, directed=False, weighted=False, num_left=1)
    """
    options = ReadOptions(source, target, weight, directed, bipartite, header, comments)
    reading = read_with_count(path, options, format, nodes)
    if LOGGER.isEnabledFor(logging.INFO):
        note(f"{path}: {', '.join(reading.facts())}")
    return reading.graph


def read_with_count(
    path: StrPath, options: ReadOptions, format: str | None = None, nodes: Any = None
) -> Reading:
    """`read_graph`, with the number of edges that the file lists."""
    if not isinstance(path, str | os.PathLike):
        hint = "; use Graph.from_frame" if checks.is_frame(path) else ""
        raise TypeError(f"read_graph takes a path, not a {type(path).__name__}{hint}")
    checks.choice("format", format, (None, *FORMATS))
    for name in ("directed", "bipartite"):
        checks.choice(name, getattr(options, name), (None, True, False))
    with sources.opened(path) as (stream, kind):
        if format is None and kind in ("text", "XML"):
            format = _EXTENSIONS.get(sources.suffix(path))
        kind = format or kind
        reading = None if kind == "graphgait" else _read_stream(stream, kind, path, options)
        if reading is not None and reading.graph.ids.dtype == object:
            _check_spellings(reading.graph.ids)
    reading = reading or _read_stored(path, options)
    if isinstance(nodes, int | np.integer):
        nodes = np.arange(checks.count("nodes", nodes, 0, 2**31 - 1))
    elif isinstance(nodes, str | os.PathLike):
        nodes = read_ids(nodes)
    if nodes is not None:
        reading = replace(reading, graph=reading.graph.with_nodes(nodes))
    if options.bipartite and reading.graph.num_left is None:
        raise InputError(
            f"{path}: this graph has no sides, so it takes no ", Option("bipartite", True)
        )
    return reading


def read_pairs(path: StrPath, g: Graph) -> Array:
    """The rows of an edge list, in their order, as pairs of the graph's node numbers."""
    options = ReadOptions(weight=False, bipartite=g.num_left is not None, keeps_rows=True)
    is_parquet = sources.suffix(path) == ".parquet" or Path(path).is_dir()
    rows = read_with_count(path, options, None if is_parquet else "edgelist").rows
    assert rows is not None
    numbers = node_ids.find(rows.ids, g.ids)
    if (numbers < 0).any():
        unknown = node_ids.keys(rows.ids)[numbers < 0].tolist()[0]
        raise InputError(
            f"{path}: {unknown!r} is not a node of the graph; list nodes without edges in ",
            Option("nodes"),
        )
    return np.column_stack([numbers[rows.src], numbers[rows.dst]])


def _read_stream(stream: Any, kind: str, path: StrPath, options: ReadOptions) -> Reading:
    if kind in ("text", *_TEXT):
        return _read_text(stream, None if kind == "text" else kind, sources.suffix(path), options)
    if kind in markup.TITLES:
        return markup.read_markup(stream, kind, options)
    if kind == "parquet":
        return reading_of(edge_tables.of_frame(sources.read_parquet(stream), options), options)
    if kind == "mtx":
        return matrices.read_matrix_market(stream, options)
    if kind == "npz":
        return matrices.read_npz(stream, options)
    raise ValueError(
        f"this file is {kind}, which is not read as a graph; save the edges as CSV, Parquet or "
        "GraphML, or the adjacency matrix with scipy.sparse.save_npz"
    )


def _read_text(stream: Any, format: str | None, suffix: str, options: ReadOptions) -> Reading:
    table = TextTable(
        stream, options.comments, spaced=format in ("metis", "dimacs"), tabbed=format == "sif"
    )
    may_guess = format is None and not options.name_columns
    if format == "dimacs":
        return edge_list.read_dimacs(table, options)
    if format == "metis":
        return neighbour_lists.read_metis(table, options)
    if format == "sif":
        return neighbour_lists.read_sif(table, options)
    declared = re.match(r"\s*%\s*(sym|asym|bip)\b[ \t]*(\w*)", table.text.head(4096))
    if declared and format in (None, *_EDGE_LISTS):
        return edge_list.read_konect(table, declared, options)
    may_be_metis = suffix == ".graph" and neighbour_lists.may_be_metis(table)
    if may_guess and not options.header and (may_be_metis or neighbour_lists.is_ragged(table)):
        return neighbour_lists.read_adjacency_list(table, None, options, guessed=True)
    first = table.rows[0] if table.rows else None
    has_numbered_header = first is not None and lists_neighbours(first.fields)
    if format == "adjlist":
        is_headed = has_numbered_header if options.header is None else options.header
        return neighbour_lists.read_adjacency_list(
            table, first if is_headed else None, options, guessed=False
        )

    preamble = edge_list.edge_preamble(table, options)
    format = matrices.matrix_kind(preamble) if may_guess else format
    if format in ("adjacency", "incidence"):
        options = replace(options, bipartite=options.bipartite or format == "incidence")
        return matrices.read_text_matrix(table, preamble, options)
    if may_guess and lists_neighbours(preamble.sample.names):
        return neighbour_lists.read_adjacency_list(table, preamble.header, options, guessed=False)
    if format == "triples" and not options.name_columns:
        is_headed = options.header or preamble.header is not None
        options = replace(options, source=0, target=2, weight=False, header=is_headed)
    return edge_list.read_edge_list(table, preamble, options)


def _read_stored(path: StrPath, options: ReadOptions) -> Reading:
    if not sources.is_file(path):
        raise ValueError("a stored graph must be given by its path")
    g = Graph.load(path)
    weights = None if options.weight is False else g.weights
    if options.directed not in (None, g.directed) or (weights is None) != (g.weights is None):
        g = g.with_edges(*g.arcs(), weights, options.directed)
    return Reading(g, g.num_edges)


def _check_spellings(ids: Array) -> None:
    """Looks for two ids that are probably meant as one."""
    texts = ids.tolist()
    # A column that passed through floats writes node 7 as 7.0, beside another column's 7.
    if all(re.fullmatch(r"-?\d+(\.0+)?", str(id_)) for id_ in texts):
        known = set(texts)
        for id_ in map(str, texts):
            if "." in id_ and (whole := id_.partition(".")[0]) in known:
                raise ValueError(
                    f"the ids {whole} and {id_} both occur, and would be two nodes; "
                    "write whole numbers in one way"
                )
    unusual = [id_ for id_ in texts if isinstance(id_, str) and not id_.isascii()]
    seen = {id_: id_ for id_ in texts} if unusual else {}
    for id_ in unusual:
        look = re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFKC", id_)).strip()
        if (twin := seen.setdefault(look, id_)) != id_:
            warn(f"the ids {twin!a} and {id_!a} look alike, but are two nodes")
            return
