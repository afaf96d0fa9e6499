"""GraphML, GEXF, GML and Pajek, which NetworkX parses."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option, listing, warn
from graphgait.graph import foreign
from graphgait.io.reading import Reading, ReadOptions, reading_of
from graphgait.tables.edges import EdgeList

TITLES = {"graphml": "GraphML", "gexf": "GEXF", "gml": "GML", "pajek": "Pajek"}


@contextmanager
def _parsing(format: str) -> Iterator[None]:
    """NetworkX lets many kinds of exception through on a faulty file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (MemoryError, OSError):
        raise
    except Exception as error:
        raise ValueError(f"this is not valid {TITLES[format]}: {error!r}") from error


def read_markup(stream: Any, format: str, options: ReadOptions) -> Reading:
    """Ids are GraphML's and GEXF's `id`, and GML's and Pajek's labels where they are distinct."""
    import networkx as nx

    content = stream.read()
    with _parsing(format):
        if format == "pajek":
            nxg = _parse_pajek(content.decode("utf-8-sig"))
        elif format == "gml":
            nxg = nx.parse_gml(content.decode("utf-8-sig"), label=None)
        else:
            nxg = (nx.read_graphml if format == "graphml" else nx.read_gexf)(io.BytesIO(content))
    if not len(nxg):
        raise ValueError("the file holds no nodes")
    try:
        src, dst, weights, _ = foreign.of_networkx(nxg, _weight_attribute(nxg, options))
    except TypeError as error:
        raise ValueError(f"the weights are not numbers ({error})") from error
    ids = _ids(nxg, use_labels=format in ("gml", "pajek"))
    if options.bipartite or (options.bipartite is None and nxg.graph.get("two_mode")):
        is_right = np.array([side for _, side in nxg.nodes(data="bipartite")])
        if set(is_right.tolist()) != {0, 1}:
            raise ValueError("two sides need the node attribute 'bipartite', as 0 or 1")
        order = np.argsort(is_right, kind="stable")
        ids, numbers = node_ids.sided(ids[order], int((is_right == 0).sum())), order.argsort()
        src, dst = numbers[src], numbers[dst]
    return reading_of(EdgeList(ids, src, dst, weights, nxg.is_directed()).in_file_order(), options)


def _weight_attribute(nxg: Any, options: ReadOptions) -> str | None:
    """The one that is asked for, else `weight` in any letter case, else `value`."""
    names = sorted({str(name) for *_, attributes in nxg.edges(data=True) for name in attributes})
    if isinstance(options.weight, str) and options.weight not in names:
        raise InputError(
            Option("weight", options.weight), f" is no attribute of the edges: {listing(names)}"
        )
    if isinstance(options.weight, str) or options.weight is False:
        return options.weight or None
    return next((n for known in ("weight", "value") for n in names if n.lower() == known), "weight")


def _ids(nxg: Any, use_labels: bool) -> Array:
    labels = [label for _, label in nxg.nodes(data="label")]
    if use_labels and None not in labels:
        if len(set(map(str, labels))) == len(labels):
            return node_ids.frozen(list(map(str, labels)))
        warn("some nodes share a label, so the ids are the nodes' numbers")
    return node_ids.frozen(list(map(str, nxg)))


def _parse_pajek(text: str) -> Any:
    """One section at a time: NetworkX would read every line after `*Arcs` as an arc, even those
    under a later `*Edges`, and it merges vertices that share a label."""
    import networkx as nx

    sections = re.split(r"(?m)^\s*\*", re.sub(r"(?m)^\s*%.*$", "", text))[1:]
    nxg: Any = nx.MultiGraph()
    for title, *rest in (section.splitlines() for section in sections):
        (kind, *sizes), lines = (
            title.lower().split(),
            [line.strip() for line in rest if line.strip()],
        )
        if kind == "vertices":
            count = len(node_ids.counted_from_one(int(sizes[0]), bytes_each=500))
            left = int(sizes[1]) if len(sizes) > 1 else count
            nxg.graph["two_mode"] = left < count
            nxg.add_nodes_from((str(v + 1), {"bipartite": int(v >= left)}) for v in range(count))
            for line in lines:
                ((label, number),) = nx.parse_pajek(["*vertices 1", line]).nodes(data="id")
                nxg.nodes[number]["label"] = label
        elif kind in ("edges", "arcs") and lines:
            nxg = nx.MultiDiGraph(nxg) if kind == "arcs" else nxg
            found = nx.parse_pajek(["*vertices 0", "*arcs", *lines])
            if not set(found) <= set(nxg):
                raise ValueError(f"vertex {min(set(found) - set(nxg))} is not declared")
            nxg.add_edges_from(found.edges(data=True))
            if kind == "edges" and nxg.is_directed():
                nxg.add_edges_from((v, u, more) for u, v, more in found.edges(data=True) if u != v)
        elif lines and kind not in ("network", "partition", "vector"):
            raise ValueError(f"its section *{kind} is not read; save it with *Edges or *Arcs")
    return nxg
