"""A link model's questions and answers in the user's ids."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import listing, warn
from graphgait._core.nodes import Nodes
from graphgait.data.frames import Frame
from graphgait.data.rows import Request
from graphgait.features.pairs.graphs import is_among
from graphgait.graph import Graph
from graphgait.graph.foreign import as_frame, id_column
from graphgait.tasks.links import questions
from graphgait.tasks.links.state import LinkState

EndTypes = tuple[str | None, ...]


class Model(Protocol):
    """The methods of `LinkPredictor` that take and give node numbers."""

    def recommend(
        self, k: int, nodes: Any, *, relation: Any, among: Any, exclude: Any, repeats: bool
    ) -> tuple[Array, Array]: ...

    def similar(self, k: int, nodes: Any, *, among: Any, exclude: Any) -> tuple[Array, Array]: ...

    def recommend_for(
        self, neighbours: Any, k: int, *, relation: Any, among: Any, repeats: bool
    ) -> tuple[Array, Array]: ...

    def sources(self, relation: Any) -> Array: ...


class Question(NamedTuple):
    """The arguments of `LinkPredictor.to_frame`."""

    k: int
    ids: Any = None
    type: str | None = None
    among: Any = None
    exclude: Any = None
    basket: Any = None
    similar: bool = False
    repeats: bool = False
    relation: str | None = None


class Search(NamedTuple):
    """A `Question` in node numbers."""

    k: int
    #: The nodes that are asked, or those in the basket.
    asked: Array
    among: Array | None
    exclude: Graph | None
    similar: bool
    repeats: bool
    relation: str | None
    answer_type: str | None


class Answers(NamedTuple):
    """Rows of nodes, with a score each."""

    nodes: Nodes
    #: Columns of node numbers, by name.
    ends: Mapping[str, Array]
    scores: Array
    #: Whether a column's name says the type of its nodes.
    has_sides: bool

    @property
    def pairs(self) -> Array:
        """The columns of nodes, side by side."""
        return np.column_stack(list(self.ends.values()))

    def frame(self, backend: str) -> Any:
        """With ids."""
        return as_frame(self.id_columns() | {"score": self.scores}, backend)

    def id_columns(self) -> dict[str, Any]:
        """Each column as ids, with their types in front where those are not known otherwise."""
        own = {name: self.nodes[numbers] for name, numbers in self.ends.items()}
        return {name: id_column(n.ids if self.has_sides else n.keys()) for name, n in own.items()}


def sources(state: LinkState, type: str | None = None) -> Array:
    """The nodes of one type. By default all, or in a bipartite graph the left ones."""
    if type is None and not state.index.bipartite:
        return np.arange(len(state.nodes))
    return np.flatnonzero(state.nodes.codes == (0 if type is None else state.nodes.code_of(type)))


def pair_columns(state: LinkState, pairs: Array) -> dict[str, Array]:
    """The two ends by the names of their columns. Two sides each get their own."""
    if state.index.bipartite:
        return dict(zip(state.nodes.types, np.sort(pairs).T, strict=True))
    return {"source": pairs[:, 0], "target": pairs[:, 1]}


def of_pairs(state: LinkState, pairs: Array, columns: Mapping[str, Any], backend: str) -> Any:
    """A frame with the ids of rows of two nodes, and more columns."""
    ends = Answers(state.nodes, pair_columns(state, pairs), pairs[:0], state.index.bipartite)
    return as_frame({**ends.id_columns(), **columns}, backend)


def _as_ids(given: Any) -> Array:
    return node_ids.as_ids([given] if isinstance(given, str | int) else given)


def _found(state: LinkState, ids: Array, type: str | None) -> Array:
    return state.nodes.find(state.nodes.typed(Nodes(ids), type))


def _known(state: LinkState, name: str, given: Any, type: str | None) -> Array:
    """The numbers of those ids that are nodes. A list of stock may well have others."""
    ids = _as_ids(given)
    numbers = _found(state, ids, type)
    if unknown := node_ids.as_text(ids[numbers < 0]):
        if len(unknown) == len(ids):
            raise ValueError(f"no id in {name} is a {type or 'known'} node: {listing(unknown, 3)}")
        warn(
            f"{len(unknown):,} id(s) in {name} are no nodes, and are skipped: {listing(unknown, 3)}"
        )
    return numbers[numbers >= 0]


def _end_ids(frame: Any) -> list[Array]:
    rows = Frame(frame)
    if rows.sample.width < 2:
        raise ValueError(f"a frame of pairs needs two columns of ids, but {rows.sample}")
    ids, places, _ = rows.read(Request([0, 1]))
    return [ids[own] for own in places]


def end_types(model: Model, state: LinkState, relation: str | None) -> EndTypes:
    """Those of a pair's two ends, where only one type can stand there."""
    if relation is None or state.nodes.codes is None or state.index.bipartite:
        return state.nodes.types if state.index.bipartite else (None, None)
    code, names = questions.code(state, relation), state.index.relations
    ends = ("~" * (own & 1) + names[own // 2] for own in (code, code ^ 1))
    found = (np.unique(state.nodes.codes[model.sources(own)]) for own in ends)
    return tuple(state.nodes.types[own[0]] if len(own) == 1 else None for own in found)


def pairs(state: LinkState, frame: Any, types: EndTypes = (None, None)) -> Array:
    """The node numbers of a frame's first two columns."""
    ends = zip(_end_ids(frame), types, strict=True)
    return np.column_stack([state.nodes.numbers(ids, type) for ids, type in ends])


def _excluded(state: LinkState, given: Any, types: EndTypes) -> Graph | None:
    """Pairs with an id that is no node exclude nothing."""
    if given is None:
        return None
    if checks.is_frame(given):
        ends = zip(_end_ids(given), types, strict=True)
        src, dst = (_found(state, ids, type) for ids, type in ends)
    elif isinstance(given, Graph):
        numbers = state.nodes.find(given.nodes)
        src, dst = (numbers[own] for own in given.arcs())
    else:
        raise TypeError("here exclude must be a data frame with two columns of ids, or a Graph")
    is_known = (src >= 0) & (dst >= 0)
    if len(src) and not is_known.any():
        raise ValueError(
            "no pair to exclude joins two nodes; are its two columns in the right order?"
        )
    return Graph.from_edges(
        src[is_known], dst[is_known], None, state.index.directed, len(state.nodes)
    )


def _starts_right(model: Model, state: LinkState, relation: str) -> bool:
    return not is_among(model.sources(relation), sources(state)).any()


def resolved(model: Model, state: LinkState, question: Question) -> Search:
    """The question, with the nodes that its ids and types mean."""
    k, ids, type, among, exclude, basket, similar, repeats, relation = question
    nodes, has_sides = state.nodes, state.index.bipartite
    k, answer_type = min(checks.count("k", k), len(nodes)), None
    types = end_types(model, state, relation)
    if relation is not None:
        if similar:
            raise ValueError("similar nodes are alike by all relations, so name none")
        first, answer_type = types[
            :: -1 if has_sides and _starts_right(model, state, relation) else 1
        ]
        type = type or (first if basket is None else answer_type)
    elif has_sides:
        is_one_side = similar or basket is not None
        side = int(is_one_side) if type is None else nodes.code_of(type)
        if type is None and ids is not None:  # an id may name its side, as `right:7` does
            keyed = Nodes.from_keys(_as_ids(ids), nodes.types).codes
            side = side if keyed is None else int(keyed[0])
        type, answer_type = nodes.types[side], nodes.types[side if is_one_side else 1 - side]
    among = None if among is None else _known(state, "among", among, answer_type)
    if basket is not None:
        if ids is not None or exclude is not None or similar:
            raise ValueError(
                "a basket belongs to no node, so it goes with no ids, exclude or similar"
            )
        asked = _known(state, "the basket", basket, type)
    elif ids is not None:
        asked = nodes.numbers(_as_ids(ids), type)
    else:
        asked = (
            sources(state, type) if relation is None or question.type else model.sources(relation)
        )
    excluded = _excluded(state, exclude, types)
    return Search(k, asked, among, excluded, similar, repeats, relation, answer_type)


def searched(model: Model, state: LinkState, search: Search) -> Answers:
    """The best answers of each node that is asked, best first."""
    k, asked, among, exclude, similar, repeats, relation, _ = search
    ask = model.similar if similar else partial(model.recommend, relation=relation, repeats=repeats)
    found, scores = ask(k, asked, among=among, exclude=exclude)
    rows, ranks = np.nonzero(found >= 0)
    ends = np.column_stack([asked[rows], found[rows, ranks]])
    columns = {"id": ends[:, 0], "similar": ends[:, 1]} if similar else pair_columns(state, ends)
    return Answers(state.nodes, columns, scores[rows, ranks], state.index.bipartite)


def answer(model: Model, state: LinkState, question: Question) -> Answers:
    """The best answers for the question's nodes, or for its basket."""
    search = resolved(model, state, question)
    if question.basket is None:
        return searched(model, state, search)
    found, scores = model.recommend_for(
        search.asked, search.k, relation=search.relation, among=search.among, repeats=search.repeats
    )
    ends = {search.answer_type or "target": found[found >= 0]}
    return Answers(state.nodes, ends, scores[found >= 0], state.index.bipartite)
