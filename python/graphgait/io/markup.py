"""GraphML, GEXF, GML and node-link JSON: graphs whose nodes and edges carry attributes."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core.messages import InputError, Option, listing, note, warn
from graphgait._core.nodes import SIDES, Nodes
from graphgait.data.cells import as_text
from graphgait.data.rows import Records
from graphgait.graph.foreign import with_attributes
from graphgait.io import source as sources
from graphgait.io.reading import Reading, ReadOptions, reading_of

Attributes = dict[str, Any]


class Document(NamedTuple):
    """What such a file lists."""

    #: By the key with which the edges refer to them.
    nodes: dict[str, Attributes]
    #: Each one's ends, whether it is directed, and its attributes.
    edges: list[tuple[str, str, bool, Attributes]]
    #: The attribute that gives the ids, if it tells the nodes apart.
    label: str | None = None


def _only_graph(root: ElementTree.Element) -> ElementTree.Element:
    if len(graphs := root.findall("{*}graph")) != 1 or root.find(".//{*}hyperedge") is not None:
        raise InputError(f"it holds {len(graphs)} graphs, or hyperedges; save one plain graph")
    return graphs[0]


def _graphml(stream: Any) -> Document:
    root, found = ElementTree.fromstring(sources.read_whole(stream)), Document({}, [])
    names = {k.get("id"): k.get("attr.name", k.attrib["id"]) for k in root.iterfind("{*}key")}
    defaults: dict[str, Attributes] = {"node": {}, "edge": {}}
    for key, kind in product(root.iterfind("{*}key[{*}default]"), defaults):
        if key.get("for", "all") in (kind, "all"):
            defaults[kind][names[key.get("id")]] = key.findtext("{*}default")

    def attributes(element: ElementTree.Element, kind: str) -> Attributes:
        plain = (data for data in element.findall("{*}data") if not len(data))
        return defaults[kind] | {names.get(d.get("key"), d.attrib["key"]): d.text for d in plain}

    for graph in [_only_graph(root), *root.iterfind(".//{*}node/{*}graph")]:
        usual = str(graph.get("edgedefault") == "directed").lower()
        for node in graph.iterfind("{*}node"):
            found.nodes[node.attrib["id"]] = attributes(node, "node")
        for edge in graph.iterfind("{*}edge"):
            ends = edge.attrib["source"], edge.attrib["target"]
            is_arc = edge.get("directed", usual) in ("true", "1")
            found.edges.append((*ends, is_arc, attributes(edge, "edge")))
    return found


def _gexf(stream: Any) -> Document:
    graph = _only_graph(ElementTree.fromstring(sources.read_whole(stream)))

    def listed(kind: str) -> Iterator[Attributes]:
        declared = graph.findall(f"{{*}}attributes[@class='{kind}']/{{*}}attribute")
        names = {a.get("id"): a.get("title", a.attrib["id"]) for a in declared}
        defaults = {names[a.get("id")]: a.findtext("{*}default") for a in declared if len(a)}
        for element in graph.iterfind(f".//{{*}}{kind}"):
            values = element.iterfind("{*}attvalues/*")
            own = {names[v.get("for", v.get("id"))]: v.get("value") for v in values}
            yield defaults | own | element.attrib

    edges, usual = [], graph.get("defaultedgetype")
    for edge in listed("edge"):
        edge.pop("id", None)
        is_arc = edge.pop("type", usual) == "directed"
        edges.append((edge.pop("source"), edge.pop("target"), is_arc, edge))
    return Document({node.pop("id"): node for node in listed("node")}, edges)


def _gml(stream: Any) -> Document:
    """GML is lists of names and values, in which a value may be another such list."""
    tokens = re.findall(r'"[^"]*"|#.*|[][]|[^][\s]+', sources.read_text(stream))
    words = (token for token in tokens if token[0] != "#")
    open_lists: list[list[tuple[str, Any]]] = [[]]
    for name in words:
        if name == "]":
            open_lists.pop()
        elif (value := next(words)) == "[":
            open_lists.append([])
            open_lists[-2].append((name, open_lists[-1]))
        else:
            open_lists[-1].append((name, html.unescape(value.strip('"'))))
    graphs = [entries for name, entries in open_lists[0] if name == "graph"]
    if len(open_lists) > 1 or len(graphs) != 1:
        raise InputError(f"it is cut short, or holds {len(graphs)} graphs; save one whole graph")

    def listed(kind: str) -> list[Attributes]:
        items = (entries for name, entries in graphs[0] if name == kind)
        return [{name: v for name, v in entries if isinstance(v, str)} for entries in items]

    is_arc = ("directed", "1") in graphs[0]
    edges = [(e.pop("source"), e.pop("target"), is_arc, e) for e in listed("edge")]
    return Document({node.pop("id"): node for node in listed("node")}, edges, "label")


def _node_link(content: Any) -> Document:
    """Edges may refer to nodes that have no ids by their positions, as in D3."""
    links = content.get("links", content.get("edges")) if isinstance(content, dict) else None
    if links is None or "nodes" not in content:
        raise InputError("this JSON is not a node-link graph, with lists 'nodes' and 'links'")
    label = None if all("id" in node for node in content["nodes"]) else "name"
    nodes = {as_text(node.pop("id", place)): node for place, node in enumerate(content["nodes"])}
    is_arc = bool(content.get("directed"))
    edges = [(as_text(e.pop("source")), as_text(e.pop("target")), is_arc, e) for e in links]
    return Document(nodes, edges, label)


PARSERS: dict[str, tuple[str, Callable[[Any], Document]]] = {
    "graphml": ("GraphML", _graphml),
    "gexf": ("GEXF", _gexf),
    "gml": ("GML", _gml),
    "json": ("node-link JSON", lambda stream: _node_link(sources.read_json(stream))),
}


def _parsed(stream: Any, format: str) -> tuple[Document, list[str]]:
    """The document, with all nodes that its edges name; and the nodes' ids."""
    title, parse = PARSERS[format]
    try:
        found = parse(stream)
    except (ElementTree.ParseError, LookupError, StopIteration, TypeError, AttributeError) as error:
        raise ValueError(f"this is not valid {title}: {error!r}") from None
    for end in (end for edge in found.edges for end in edge[:2]):
        found.nodes.setdefault(end, {})
    if not found.nodes:
        raise ValueError("the file holds no nodes")
    labels = [as_text(node.get(found.label or "")) for node in found.nodes.values()]
    if all(labels) and len(set(labels)) < len(labels):
        warn("some nodes share a label, so the ids are the nodes' numbers")
    elif all(labels):
        for node in found.nodes.values():
            del node[found.label or ""]
        return found, labels
    return found, list(found.nodes)


def read_nodes(stream: Any, format: str) -> Records:
    """The nodes' ids and attributes, as a table. A `label` that tells all apart is a caption."""
    found, ids = _parsed(stream, format)
    names = list(dict.fromkeys(name for node in found.nodes.values() for name in node))
    if len({as_text(node.get("label")) for node in found.nodes.values()}) == len(ids):
        names = [name for name in names if name != "label"]
    columns = [[node.get(name) for node in found.nodes.values()] for name in names]
    return Records(["id", *names], [ids, *columns])


def read_markup(stream: Any, format: str, options: ReadOptions) -> Reading:
    """The weights are the attribute that is asked for, else `weight` in any case, else `value`."""
    found, ids = _parsed(stream, format)
    names = sorted({name for *_, attributes in found.edges for name in attributes})
    if isinstance(options.weight, str) and options.weight not in names:
        given = Option("weight", options.weight)
        raise InputError(given, f" is no attribute of the edges: {listing(names)}")
    if options.weight in (None, True):
        usual = (name for known in ("weight", "value") for name in names if name.lower() == known)
        options = replace(options, weight=next(usual, "weight"))
    if others := sorted({name for node in found.nodes.values() for name in node}):
        note(f"its nodes have {listing(others)}; to use those, give the file as features or labels")
    numbers = {key: number for number, key in enumerate(found.nodes)}
    listed = [(numbers[u], numbers[v], attributes) for u, v, _, attributes in found.edges]
    is_arc = np.array([edge[2] for edge in found.edges], bool)
    edges = with_attributes(_typed(found, ids, options), listed, bool(is_arc.any()), options)
    edges = edges.as_declared(is_arc) if options.directed is None else edges
    return reading_of(edges.in_file_order(), options)


def _typed(found: Document, ids: list[str], options: ReadOptions) -> Nodes:
    """By the attribute `node_type`; or, if two sides are asked for, by NetworkX's `bipartite`."""
    name = "bipartite" if options.bipartite else "node_type"
    values = [as_text(node.get(name)) for node in found.nodes.values()]
    if options.bipartite and set(values) != {"0", "1"}:
        raise ValueError("two sides need the node attribute 'bipartite', as 0 or 1")
    if not all(values) or options.bipartite is False:
        return Nodes(node_ids.frozen(ids))
    types = ["0", "1"] if options.bipartite else list(Counter(values))
    codes = np.array(list(map(types.index, values)))
    return Nodes(node_ids.frozen(ids), SIDES if options.bipartite else tuple(types), codes)
