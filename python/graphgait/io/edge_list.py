"""Graphs from text with a row for each edge: edge lists, triples, SNAP, KONECT and DIMACS."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Message, Option, either, note, warn
from graphgait.graph import Graph
from graphgait.io.preamble import Preamble, find_preamble
from graphgait.io.reading import Reading, ReadOptions, reading_of
from graphgait.io.text import Layout, Row, TextTable, check_doubtful, naming_the_remedy, usual_width
from graphgait.tables.cells import interpret
from graphgait.tables.edge_columns import WHICH_SIDES, names_ends, pick_columns
from graphgait.tables.edges import EdgeList
from graphgait.tables.names import key
from graphgait.tables.sample import Sample


def edge_preamble(table: TextTable, options: ReadOptions) -> Preamble:
    """The title and the header. Columns that the options name are a header's words too."""
    columns = (options.source, options.target, options.weight, options.time)
    given = {key(c) for c in columns if isinstance(c, str) and not c.lstrip("-").isdecimal()}

    def vocabulary(fields: Sequence[str], below: Sample) -> bool:
        return names_ends(fields, below) or bool(given and given <= set(map(key, fields)))

    preamble = find_preamble(table, vocabulary, options.header)
    sample = preamble.sample
    has_row_names = sample.counts_rows(0) or (sample.width > 3 and sample.is_distinct(0))
    return preamble.with_row_names() if preamble.lacks_a_name and has_row_names else preamble


def _read_edges(table: TextTable, layout: Layout, directed: bool) -> tuple[EdgeList, Array]:
    """The edges, weighted by the first column of numbers, and all columns of numbers."""
    cells = table.read(layout)
    weights = cells.numbers[:, 0] if layout.numbers else None
    src, dst = cells.ids.places.reshape(-1, 2).T
    edges = EdgeList(cells.ids.values, src, dst, weights, directed)
    for levels, codes in cells.texts:  # the only column that is read as text
        times = interpret("time", codes, node_ids.as_text(levels))
        edges = edges.with_times(times)
    return edges, cells.numbers


def read_edge_list(table: TextTable, preamble: Preamble, options: ReadOptions) -> Reading:
    """A table with the two ends, and perhaps a weight, among its columns."""
    if options.directed is None and re.match(r"\s*#\s*Directed graph", table.text.head(4096)):
        note(
            "a comment calls the graph directed; pass ", Option("directed", True), " to read it so"
        )
    count = None
    if len(preamble.body) > 1 and len(preamble.body[0].fields) == 1 < preamble.sample.width:
        count, preamble = preamble.body[0], replace(preamble, body=preamble.body[1:])
    if not preamble.body:
        table.read(table.ragged_layout(preamble.header))  # what looks like comments may be edges
        raise ValueError("the file holds no edges")
    if preamble.header:
        note(f"{preamble.header} read as the header")
    columns = pick_columns(preamble.sample, options)
    ends, weight = (
        [columns.source, columns.target],
        [] if columns.weight is None else [columns.weight],
    )
    time = [] if columns.time is None else [columns.time]
    layout = replace(table.layout(preamble.header, preamble.body, ends, weight, time), weights=True)
    if not any(preamble.sample.column(c)[0] for c in ends):
        note("rows without either end are passed over")  # Neo4j lists its nodes first
        layout.skip_unnamed = True

    if columns.bipartite or columns.weight_is_presence or options.keeps_rows:
        edges, _ = _read_edges(table, layout, columns.directed)
        edges = edges.without_zeros() if columns.weight_is_presence else edges
        return reading_of(edges.with_two_sides() if columns.bipartite else edges, options)
    with naming_the_remedy(layout):
        native, ids, listed, highest, doubtful = table.text.graph(layout, columns.directed)
    check_doubtful(doubtful, ids)
    if not len(ids):
        raise ValueError("the file holds no edges")
    reading = Reading(Graph(native, node_ids.frozen(ids)), listed)
    if options.header is None:
        _confirm_first_row(reading, preamble, ends, table.delimiter is not None)
    if count is not None:
        _confirm_count(count, reading)
    if options.bipartite is None and not preamble.header:
        _confirm_one_side(reading.graph, highest, preamble.sample)
    return reading


def _confirm_count(row: Row, reading: Reading) -> None:
    """A number above the edges must be that of the edges, or at least that of the nodes."""
    count = int(row.fields[0]) if row.fields[0].isdecimal() else -1
    if count != reading.listed and count < reading.graph.num_nodes:
        raise ValueError(f"{row} is neither an edge nor the number of nodes or edges")
    note(f"{row} read as the number of nodes or edges")


def _confirm_first_row(
    reading: Reading, preamble: Preamble, ends: list[int], delimited: bool
) -> None:
    """With the whole file known, checks that no edge became a header, and no header an edge."""
    g, row = reading.graph, preamble.header or preamble.body[0]
    fields = [row.fields[c] if c < len(row.fields) else "" for c in ends]
    remedy = either(Option("header", True), Option("header", False))
    if g.ids.dtype != object:
        counts = {str(reading.listed - 1), *(str(g.num_nodes - extra) for extra in range(3))}
        if reading.listed > 4 and str(reading.listed - 1) in fields and set(fields) <= counts:
            warn(f"{row} may count the nodes and edges, but was read as an edge; ", remedy)
        return
    doubt = Message(f"{row} may be a header or an edge; ", remedy)
    nodes = np.flatnonzero(np.isin(g.ids, np.array(fields, object)))
    if preamble.header and len(nodes):
        raise InputError(doubt)
    if not preamble.in_doubt or len(nodes) < 2 or g.num_edges < 2:
        return
    # A header read as an edge joins two nodes that appear nowhere else.
    degrees = np.diff(g.indptr) + (
        np.bincount(g.indices, minlength=g.num_nodes) if g.directed else 0
    )
    if (degrees[nodes] == 1).all():
        src, dst = g.arcs()
        lone_arcs = np.count_nonzero((degrees[src] == 1) & (degrees[dst] == 1))
        if delimited and lone_arcs == (1 if g.directed else 2):
            raise InputError(doubt)
        warn(doubt, ". It was read as an edge")


def _confirm_one_side(g: Graph, highest: list[int], sample: Sample) -> None:
    """Ratings number users and items apart. One column then ends well below the other, and some
    user has rated the item of the same number."""
    low, high = sorted(highest)
    if g.ids.dtype != object and 20 <= low < 0.9 * high and 0 < g.num_self_loops < low / 2:
        what = "whether the two columns, which reach different numbers, are two kinds of node"
        raise sample.doubt(what, WHICH_SIDES)


def read_konect(table: TextTable, declared: re.Match[str], options: ReadOptions) -> Reading:
    """`declared` has the first line's two words: the direction, and the kind of weights."""
    structure, kind = declared.groups()
    width = usual_width(table.rows) if table.rows else 2
    options = replace(
        options,
        directed=structure == "asym" if options.directed is None else options.directed,
        bipartite=structure == "bip" if options.bipartite is None else options.bipartite,
    )
    counts_repeats = kind == "positive" and width == 2 and options.weight is None
    if kind != "dynamic" and not counts_repeats:
        if options.weight is None and width > 2:
            options = replace(options, weight=2 if kind != "unweighted" else False)
        return read_edge_list(table, Preamble(None, table.rows), replace(options, header=False))
    layout = table.layout(None, table.rows, [0, 1], range(2, min(width, 4)))
    edges, numbers = _read_edges(table, layout, bool(options.directed))
    edges = edges.with_two_sides() if options.bipartite else edges
    if counts_repeats:
        return reading_of(replace(edges, weights=np.ones(len(edges.src))), options)
    return reading_of(_still_there(edges, numbers[:, -1] if width > 3 else None), options)


def _still_there(events: EdgeList, times: Array | None) -> EdgeList:
    """The edges whose last event adds them (weight 1), and does not delete them (-1)."""
    if events.weights is None:
        return events
    ends = np.stack([events.src, events.dst]).astype(np.int64)
    low, high = ends if events.directed else np.sort(ends, axis=0)
    order = np.arange(len(low)) if times is None else np.argsort(times, kind="stable")
    latest_first = order[::-1]
    last = latest_first[np.unique((low << 32 | high)[latest_first], return_index=True)[1]]
    kept = last[events.weights[last] > 0]
    note(f"{len(last) - len(kept):,} edges that the file deletes are left out")
    return replace(events, src=events.src[kept], dst=events.dst[kept], weights=None)


def read_dimacs(table: TextTable, options: ReadOptions) -> Reading:
    """`p KIND NODES EDGES`, and then `a FROM TO WEIGHT` for an arc or `e U V` for an edge."""
    problem = next((row for row in table.rows if row.fields[0] == "p"), None)
    body = [row for row in table.rows if row.fields[0] in ("a", "e")]
    if not (problem and len(problem.fields) == 4 and problem.fields[2].isdecimal() and body):
        raise ValueError("expected DIMACS: a line such as `p sp 3 2`, and lines of `a` or `e`")
    tag, width = body[0].fields[0], len(body[0].fields)
    weight = [width - 1] if width > 3 and options.weight is not False else []
    layout = replace(table.layout(None, body, [1, 2], weight), weights=True, tag=tag)
    edges, _ = _read_edges(table, layout, directed=tag == "a")
    return reading_of(edges.numbered_from_one(int(problem.fields[2])), options)
