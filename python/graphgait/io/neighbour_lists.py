"""Graphs from text with a row for each node and its neighbours: adjacency lists, SIF and METIS."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import note
from graphgait.io.reading import Reading, ReadOptions, reading_of
from graphgait.io.text import Cells, Row, TextTable
from graphgait.tables.edges import EdgeList


def is_ragged(table: TextTable) -> bool:
    """Rows of integers in many lengths: more than an edge's optional weight and time explain."""
    lengths = {len(row.fields) for row in table.rows}
    integers = all(f.isdecimal() for row in table.rows for f in row.fields)
    return integers and len(lengths) > 3 and max(lengths) > 4


def may_be_metis(table: TextTable) -> bool:
    """Rows in several lengths, or twice as many fields as the first line counts edges."""
    widths = [len(row.fields) for row in table.rows]
    if len(set(widths)) > 1 and max(widths) > 2:
        return True
    if len(widths) < 3 or not all(f.isdecimal() for row in table.rows for f in row.fields):
        return False
    nodes, edges, *_ = map(int, [*table.rows[0].fields, "0"])
    return 2 * edges in (sum(widths[1:]), nodes * widths[1])


def _read(table: TextTable, header: Row | None = None) -> tuple[Cells, Array, Array]:
    """All fields, and for each its row and its place in that row."""
    cells = table.read(table.ragged_layout(header))
    if not len(cells.lengths):
        raise ValueError("the file holds no edges")
    rows = np.repeat(np.arange(len(cells.lengths)), cells.lengths)
    return cells, rows, np.arange(len(rows)) - (cells.lengths.cumsum() - cells.lengths)[rows]


def _from_first(cells: Cells, rows: Array, places: Array, first_neighbour: int) -> EdgeList:
    """An edge from each row's first field to each of its fields from `first_neighbour` on."""
    nodes, is_neighbour = cells.ids.places, places >= first_neighbour
    return EdgeList(cells.ids.values, nodes[places == 0][rows[is_neighbour]], nodes[is_neighbour])


def read_adjacency_list(
    table: TextTable, header: Row | None, options: ReadOptions, guessed: bool
) -> Reading:
    """A node and its neighbours on each line. A file that was only `guessed` so may be METIS."""
    cells, rows, places = _read(table, header)
    if guessed and header is None and (edges := _as_metis(cells, rows, places)) is not None:
        note("read as METIS")
    else:
        note("read as an adjacency list")
        edges = _from_first(cells, rows, places, 1)
    return reading_of(edges.with_two_sides() if options.bipartite else edges, options)


def read_sif(table: TextTable, options: ReadOptions) -> Reading:
    """Cytoscape's SIF: a node, the kind of interaction, and its partners; or a node alone."""
    cells, rows, places = _read(table)
    if (cells.lengths == 2).any():
        raise ValueError(
            f"line {cells.lines[cells.lengths == 2][0]}: an interaction needs a partner"
        )
    edges = _from_first(cells, rows, places, 2)
    if options.bipartite:
        return reading_of(edges.with_two_sides(), options)
    # The kinds were numbered with the nodes.
    used = np.unique(cells.ids.places[places != 1])
    ids, order = node_ids.in_file_order(edges.ids[used])
    src, dst = (order[used.searchsorted(ends)] for ends in (edges.src, edges.dst))
    return reading_of(replace(edges, ids=ids, src=src, dst=dst), options)


def read_metis(table: TextTable, options: ReadOptions) -> Reading:
    """`NODES EDGES [FORMAT [COUNT]]`, and then line i lists the neighbours of node i."""
    if (edges := _as_metis(*_read(table))) is None:
        raise ValueError(
            "expected METIS: the numbers of nodes and edges, and then for each node a line of "
            "integers that lists its neighbours, with every edge at both of its ends"
        )
    return reading_of(edges, options)


def _as_metis(cells: Cells, rows: Array, places: Array) -> EdgeList | None:
    """The edges, if the first line's counts fit the rest."""
    if not 2 <= cells.lengths[0] <= 4:
        return None
    try:  # a format such as 011 is not a plain integer, so the values may be text
        values = cells.ids.values.astype(np.int64)[cells.ids.places]
    except (ValueError, OverflowError):
        return None
    nodes, count, code, node_weights = [*values[: cells.lengths[0]].tolist(), 0, 0][:4]
    has_sizes, has_node_weights, has_weights = (code // digit % 10 for digit in (100, 10, 1))
    places = places - has_sizes - has_node_weights * (node_weights or 1)
    is_neighbour = (rows > 0) & (places >= 0) & (places % (1 + has_weights) == 0)
    # A node without neighbours has an empty line, which is no row.
    owners = rows if len(cells.lines) == nodes + 1 else cells.lines[rows] - cells.lines[0]
    src, dst = owners[is_neighbour], values[is_neighbour]
    fits = len(dst) == 2 * count > 0 and dst.min() >= 1 and max(src.max(), dst.max()) <= nodes
    if not fits or src.sum() != dst.sum() or (has_weights and is_neighbour[-1]):
        return None
    weights = values[np.flatnonzero(is_neighbour) + 1] if has_weights else None
    return EdgeList(node_ids.counted_from_one(nodes), src - 1, dst - 1, weights)
