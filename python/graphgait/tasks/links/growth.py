"""From a user's new rows and features, under their ids, to a link model's next state."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option, listing, warn
from graphgait._core.nodes import Nodes, as_nodes
from graphgait.data import joining, leaks, node_rows
from graphgait.data.table import Categories, Table, with_ids
from graphgait.features.pairs import updates
from graphgait.features.pairs.history import Events, with_events
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.triples import Triples, with_triples
from graphgait.features.pairs.updates import Arcs
from graphgait.graph import Graph, as_graph
from graphgait.graph.edge_table import EdgeTable, timed
from graphgait.graph.graph import with_direction
from graphgait.tasks.links.forecasting import edge_values
from graphgait.tasks.links.search import Numbering
from graphgait.tasks.links.state import LinkState


def _as_graph(state: LinkState, rows: Any, options: Mapping[str, Any]) -> Graph:
    """The new rows, with the fitted graph's direction and types."""
    if isinstance(rows, Mapping):
        g = Graph.from_frames(rows, **options)
    elif checks.is_frame(rows):
        as_fitted: dict[str, Any] = {
            "directed": state.index.directed,
            "bipartite": state.index.bipartite,
        }
        if state.edge_preparation is not None:
            as_fitted["edge_features"] = state.edge_preparation.feature_names
        g = Graph.from_frame(rows, **as_fitted | dict(options))
    elif options:
        raise TypeError(f"{min(options)} is for reading a data frame, and this is none")
    else:
        g = as_graph(rows)
    if bool(g.node_types) != bool(state.nodes.types):
        raise ValueError(
            f"the fitted graph's types of node are {list(state.nodes.types)}, and those of the new "
            f"rows {list(g.node_types)}; make them as that graph was made"
        )
    if state.index.bipartite and g.num_left is None:
        raise ValueError("the fitted graph is bipartite, so each new row must join its two sides")
    if g.weights is not None and state.index.sparse["arcs"].base.values is None:
        warn("the model was fitted without weights, so those of the new rows are ignored")
    return with_direction(g, state.index.directed)


def _tables(state: LinkState, x: Any, nodes: Nodes) -> list[Table]:
    """The parts of `x`, each with the node of each row."""
    tables = []
    for type, part in joining.by_type(x, nodes):
        table = leaks.refuse_labels(node_rows.as_table("x", part))
        if table.nodes is None:
            table = joining.placed("x, which has no ids,", table, nodes, type)
        owners = nodes.typed(as_nodes(table), type)
        if nodes.types and not (type or as_nodes(table).types) and (nodes.find(owners) < 0).any():
            raise ValueError(
                f"say which type the new nodes of x have, as in x={{{nodes.types[-1]!r}: rows}}"
            )
        node_rows.refuse_repeats(owners)
        tables.append(with_ids(table, owners))
    if tables and state.encoder is None:
        raise ValueError(
            "this model was fitted without features, or by 0.2.0; to use them, fit again"
        )
    return tables


def with_blank_nodes(state: LinkState, is_right: Array) -> PairIndex:
    """The index with more nodes, of which nothing is known."""
    index, count = updates.with_nodes(state.index, is_right), len(is_right)
    if state.encoder is None or not count:
        return index
    nodes = np.arange(state.index.size, index.size)
    return updates.with_features(index, nodes, state.encoder.blank.repeat(count, axis=0))


def _with_nodes(state: LinkState, more: Nodes) -> LinkState:
    nodes, numbers = state.nodes.extended(more)
    if nodes is state.nodes:
        return state
    slots = np.full(len(nodes), -1, np.int32)
    slots[numbers] = state.numbering.to_slots(np.arange(len(numbers)))
    (new,) = np.nonzero(slots < 0)
    slots[new] = np.arange(len(numbers), len(nodes))
    is_right = (
        np.zeros(len(new)) if nodes.codes is None else nodes.codes[new] * state.index.bipartite
    )
    return replace(
        state, nodes=nodes, numbering=Numbering(slots), index=with_blank_nodes(state, is_right)
    )


def _slots(state: LinkState, nodes: Nodes) -> Array:
    return state.numbering.to_slots(state.nodes.find(nodes))


def _triples(index: PairIndex, g: Graph, slots: Array, ticks: Array | None) -> Triples:
    """The rows of `g`, whose nodes have these slots."""
    rows, names = g.edge_table or EdgeTable(g.nodes, *g.arcs()), index.relations
    if unknown := [name for name in g.relations if name not in names]:
        raise ValueError(f"the fitted graph has no relation {listing(unknown, 3)}; fit again")
    if rows.relations is None:
        if len(names) > 1:
            raise InputError(
                "the new rows have no relations; name their column with ", Option("relation")
            )
        rows = rows.from_left(g.num_left)
        rows = replace(rows, relations=Categories("relation", np.zeros(len(rows), int), names))
    return Triples.of(rows.renumbered(g.nodes, slots), names, ticks)


def _with_events(
    state: LinkState, index: PairIndex, g: Graph, slots: Array
) -> tuple[PairIndex, Array]:
    """With the rows of `g`, whose nodes have these slots; and their ticks."""
    assert index.clock is not None
    rows = timed(g.edge_table)
    assert rows.times is not None
    if state.edge_preparation is not None and rows.features is None:
        warn("the new rows lack the edge features of the fit, and count as average")
    clock, ticks = index.clock.advanced(rows.times)
    values = edge_values(rows, state.edge_preparation)
    return with_events(index, Events(slots[rows.src], slots[rows.dst], ticks, values), clock), ticks


def grown(state: LinkState, rows: Any, x: Any, options: Mapping[str, Any]) -> LinkState:
    """With more edges, more features, or both."""
    is_empty = rows is None or (checks.is_frame(rows) and not len(rows))
    g = None if is_empty else _as_graph(state, rows, options)
    if g is not None:
        state = _with_nodes(state, ends := state.nodes.typed(g.nodes))
    for table in _tables(state, x, state.nodes):
        assert state.encoder is not None
        content = state.encoder.transform(table)
        state = _with_nodes(state, as_nodes(table))
        index = updates.with_content(state.index, _slots(state, as_nodes(table)), content)
        state = replace(state, index=index)
    index = state.index
    if g is not None:
        slots, weights = (
            _slots(state, ends),
            np.ones(len(g.indices)) if g.weights is None else g.weights,
        )
        index = updates.with_arcs(index, Arcs(slots[g.arcs()[0]], slots[g.indices], weights))
        index, ticks = (
            (index, None) if index.clock is None else _with_events(state, index, g, slots)
        )
        if index.relations:
            index = with_triples(index, _triples(index, g, slots, ticks))
        elif g.relations:
            warn("the model was fitted without relations, so those of the new rows are ignored")
    return replace(state, index=updates.tidied(index))


def with_basket(state: LinkState, basket: Array, is_right: bool, code: int | None) -> PairIndex:
    """The index with one more node, on the given side, that links to these slots; by the relation
    with this code, if there is one."""
    index, node = with_blank_nodes(state, np.array([is_right])), state.index.size
    is_reverse = index.directed and code is not None and code % 2 == 1
    targets, counts = np.unique(basket, return_counts=True)
    weights = counts * index.units["sender" if index.directed else "plain"]
    arcs = Arcs(np.full(len(targets), node), targets, weights)
    index = updates.with_arcs(index, arcs.reversed() if is_reverse else arcs, only=node)
    own, ticks = np.full(len(basket), node), None
    if index.clock is not None:
        width = state.edge_preparation.width if state.edge_preparation else 0
        ticks = index.clock.of_basket(len(basket))
        events = Events(own, basket, ticks, np.zeros((len(basket), width)))
        index = with_events(index, events.reversed() if is_reverse else events, index.clock, node)
    if code is None:
        return index
    return with_triples(index, Triples(own, np.full(len(own), code), basket, ticks), only=node)
