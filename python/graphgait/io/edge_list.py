"""Graphs from text: edge lists, SNAP and KONECT files, and adjacency lists."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphgait import ids as node_ids
from graphgait.graph import Graph
from graphgait.io.edge_columns import Choices, Preamble, find_preamble, names_ends, pick_columns
from graphgait.io.text import Layout, Row, TextTable, check_doubtful, usual_width


@dataclass(frozen=True)
class Reading:
    """A graph, and what was understood in reading it."""

    graph: Graph
    #: Edges as the file lists them, repeats included.
    listed: int
    notes: list[str]


def read_text(
    stream: Any, format: str | None, directed: bool | None, choices: Choices, comments: bool | None
) -> Reading:
    table = TextTable(stream, comments)
    head = table.text.head(4096)
    notes = []
    if konect := re.match(r"\s*%\s*(sym|asym|bip)\b[ \t]*(\w*)", head):
        if konect[1] == "bip":
            raise ValueError(
                "this KONECT graph is bipartite, so its two columns use the same numbers for "
                "different nodes; give each side ids of its own"
            )
        directed = konect[1] == "asym" if directed is None else directed
        if choices.weight is None and table.rows and usual_width(table.rows) > 2:
            choices = replace(choices, weight=2 if konect[2] != "unweighted" else False)
    elif directed is None and re.match(r"\s*#\s*Directed graph", head):
        notes.append("a comment calls the graph directed; pass directed=True to read it so")

    if format == "adjlist" or (format is None and choices == Choices() and _is_ragged(table)):
        layout = Layout(table.dialect, 1, (1, 2**62), [], doubt_marked=comments is None)
        preamble = Preamble([], None, [])
        notes.append("read as an adjacency list")
    else:
        preamble = find_preamble(table.rows, choices, spaced=table.delimiter is None)
        layout = _edge_layout(table, preamble, choices, notes, head)
    csr, ids, listed, doubtful = table.text.graph(layout, bool(directed))
    check_doubtful(doubtful, ids)
    if not len(ids):
        raise ValueError("the file holds no edges")
    graph = Graph(csr, node_ids.frozen(ids))
    _confirm_first_row(graph, preamble, layout)
    if isinstance(ids, list):
        _check_spellings(ids)
    return Reading(graph, listed, notes)


def _is_ragged(table: TextTable) -> bool:
    """Rows of integers in many lengths: more than an edge's optional weight and time explain."""
    lengths = {len(row.fields) for row in table.rows}
    integers = all(f.isdecimal() for row in table.rows for f in row.fields)
    return integers and len(lengths) > 3 and max(lengths) > 4


def _commented_header(table: TextTable, preamble: Preamble, head: str) -> Row | None:
    """The last comment above the edges, if it names their columns."""
    line = preamble.body[0].line - 1
    above = re.split(r"\r\n|\r|\n", head)[line - 1 : line] if line else []
    if not above or not above[0].lstrip().startswith(("#", "%")):
        return None
    delimiter = None if table.delimiter in (None, ord("\t")) else chr(table.delimiter or 0)
    names = [name.strip() for name in above[0].lstrip("#% \t").split(delimiter)]
    fits = names_ends(names) and len(names) == usual_width(preamble.body)
    return Row(line, names, True) if fits else None


def _edge_layout(
    table: TextTable, preamble: Preamble, choices: Choices, notes: list[str], head: str
) -> Layout:
    header, body = preamble.header, preamble.body
    if not body:
        return table.layout(body, header, [0, 1], [])
    if header is None and choices.header is None:
        header = _commented_header(table, preamble, head)
    names = header.fields if header else []
    columns = pick_columns(names, max(len(names), usual_width(body)), body, choices)
    notes += [f"{row} skipped as a title" for row in preamble.title]
    notes += [f"{header} read as the header"] if header else []
    notes += columns.notes
    weight = [] if columns.weight is None else [columns.weight]
    return table.layout(body, header, [columns.source, columns.target], weight)


def _confirm_first_row(g: Graph, preamble: Preamble, layout: Layout) -> None:
    """With the whole file known, checks that no edge became a header, and no header an edge."""
    if preamble.evidence is None or g.ids.dtype != object:
        return
    row = preamble.header or preamble.body[0]
    ends = np.flatnonzero(np.isin(g.ids, np.array([row.fields[c] for c in layout.ids], object)))
    doubt = f"{row} may be a header or an edge; pass header=True or header=False"
    if preamble.header:
        if len(ends) or (preamble.evidence == "numbers" and not all(map(str.isdecimal, g.ids))):
            raise ValueError(doubt)
        return
    # A header read as an edge joins two nodes that appear nowhere else.
    degrees = np.diff(g.indptr) + (
        np.bincount(g.indices, minlength=g.num_nodes) if g.directed else 0
    )
    if len(ends) == 2 and (degrees[ends] == 1).all() and g.num_edges > 1:
        src, dst = g.arcs()
        lone_pairs = np.count_nonzero((degrees[src] == 1) & (degrees[dst] == 1)) / (
            1 if g.directed else 2
        )
        if layout.dialect[0] is not None and lone_pairs == 1:
            raise ValueError(doubt)
        warnings.warn(f"{doubt}. It was read as an edge", stacklevel=5)


def _check_spellings(ids: list[str]) -> None:
    """A column that passed through floats writes node 7 as 7.0, beside another column's 7."""
    if all(re.fullmatch(r"-?\d+(\.0+)?", id_) for id_ in ids):
        known = set(ids)
        for id_ in ids:
            if "." in id_ and (whole := id_.partition(".")[0]) in known:
                raise ValueError(
                    f"the ids {whole} and {id_} both occur, and would be two nodes; "
                    "write whole numbers in one way"
                )
