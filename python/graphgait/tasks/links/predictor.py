"""From a graph to its likely new links."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array
from graphgait.features.pairs.programs import NO_ROWS
from graphgait.graph import Graph, GraphLike, as_graph
from graphgait.inputs import graph_and_features
from graphgait.models.base import Estimator
from graphgait.tasks.links import frames, growth, questions
from graphgait.tasks.links import retired as retired  # its records must be known to a load
from graphgait.tasks.links.heuristics import METHODS
from graphgait.tasks.links.reasons import reasons
from graphgait.tasks.links.relation_search import Ends, RelationScorer
from graphgait.tasks.links.search import IndexScorer, Ranking
from graphgait.tasks.links.similarity import similarity
from graphgait.tasks.links.state import LinkState, StoredLinks, fit_state

#: What is made from the state when it is first needed. Neither a file nor a pickle holds it.
_DERIVED = ("graph_", "_scorer", "_similarity", "_ends", "_relation_ranking")


@dataclass(kw_only=True, eq=False, repr=False)
class LinkPredictor(Estimator):
    """Ranks the links that a graph lacks, with or without features and nothing to tune.

    It hides some edges, and learns which pair features find them again. On a graph with
    times it learns from the past to predict what came next. On one with relations it predicts
    any one of them. See docs/links.md, docs/logs.md and docs/relations.md.

    Args:
        method: "learned"; or a heuristic: "common_neighbours", "adamic_adar",
            "resource_allocation", "popularity" or, for a directed graph, "reciprocity".
        seed: None takes fresh entropy at each fit.
        num_threads: By default all available cores. The result does not depend on it.
        verbose: Whether to show progress on standard error.

    Attributes:
        graph_: The fitted graph with all updates, whose node numbers all methods take and give.
        uses_times_: Whether it learned from the times of a log, and so can rank `repeats`.
        seed_: The seed that was used.

    Example:
        >>> g, x, y = gg.synthetic.planted_partition(200, 1500, classes=2, homophily=0.95)
        >>> indices, scores = gg.LinkPredictor(seed=0).fit(g).recommend(5)
        >>> bool(np.mean(y[indices] == y[:, None]) > 0.9)
        True
    """

    method: str = "learned"

    tag = "LinkPredictor"
    state_type = StoredLinks

    def check_parameters(self) -> None:
        super().check_parameters()
        checks.choice("method", self.method, METHODS)

    def fit(self, g: GraphLike, x: Any = None, *, examples: GraphLike = None) -> Self:
        """Learns from the graph, and returns this model.

        Args:
            g, x: As for `Embedder.fit`.
            examples: A graph of links that `g` lacks and that are like those to be found, such as
                a validation set. It then learns from those, and hides no edges.

        Example:
            >>> gg.LinkPredictor(method="adamic_adar").fit(gg.Graph.from_edges([0, 1], [1, 2]))
            LinkPredictor(method='adamic_adar') fitted on 3 nodes and 2 edges
        """
        draft = self._draft(self.seed)
        given = None if examples is None else as_graph(examples)
        state = draft._run(
            lambda: fit_state(*graph_and_features(g, x), self.method, given, draft._rng(1))
        )
        scorer = IndexScorer(state.index, state.ranking())
        self._adopt(draft, state)
        self._answer_with(scorer)
        return self

    def update(self, frame: Any = None, x: Any = None, **options: Any) -> Self:
        """Takes in new edges, nodes and features without training, and returns this model.

        Nodes stay in the order of their ids, so new ones may shift the numbers of others.

        Args:
            frame: The new rows: a data frame, a `Graph`, or a dict as for `Graph.from_frames`.
            x: The features of new or changed nodes, with their ids: a data frame or a `Table`, or
                a dict with one for each type. A node that has no edges joins the graph too.
            options: Those of `Graph.from_frame`, such as `source=`.

        Example:
            >>> import pandas as pd
            >>> model = gg.LinkPredictor(method="adamic_adar").fit(gg.Graph.from_edges([0], [1]))
            >>> model.update(pd.DataFrame({"source": [1], "target": [7]})).to_frame(1, [7])
               source  target     score
            0       7       0  1.442695
        """
        fitted, ranking = self._as_fitted(), self._scorer.ranking
        state = fitted._run(
            lambda: growth.grown(self.state_, frame, x, options), blas=x is not None
        )
        self.state_ = state
        self._answer_with(IndexScorer(state.index, ranking, state.numbering))
        return self

    def score_pairs(self, pairs: Any, relation: str | None = None) -> Array:
        """A float32 score for each pair; higher is likelier. It says little of an existing edge.

        Args:
            pairs: Rows of two node numbers: source and target, or one node of each side.
            relation: As for `recommend`.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 2], [1, 2, 3])
            >>> gg.LinkPredictor(method="common_neighbours").fit(g).score_pairs([[0, 2], [0, 3]])
            array([1., 0.], dtype=float32)
        """
        fitted, pairs = self._as_fitted(), questions.pairs(self.state_, pairs)
        return fitted._run(lambda: self._scorer_of(relation).score_pairs(pairs), blas=False)

    def recommend(
        self,
        k: int = 10,
        nodes: Any = None,
        relation: str | None = None,
        among: Any = None,
        exclude: Any = None,
        repeats: bool = False,
    ) -> tuple[Array, Array]:
        """Each node's `k` likeliest new neighbours, best first: int32 numbers and float32 scores.

        They are targets in a directed graph, and of the other side in a bipartite one. If fewer
        than `k` are left, the rest are -1 and NaN.

        Args:
            k: At least 1.
            nodes: Node numbers, by default all. `range(g.num_left)` are a bipartite graph's users.
            relation: In a typed graph, the one to predict; with a `~` in front, against its
                direction. By default any link.
            among: The numbers of the only nodes that may be answers, such as the items in stock.
            exclude: Pairs that are no answers: a `Graph`; or a matrix, best sparse, with a row for
                each node that is asked and a column for each node.
            repeats: In a log, whether a node's earlier targets may be answers too.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 2], [1, 2, 3])
            >>> model = gg.LinkPredictor(method="adamic_adar").fit(g)
            >>> model.recommend(1, nodes=[0, 3])[0].tolist()
            [[2], [1]]
        """
        return self._as_fitted()._best(self._scorer_of(relation), k, nodes, among, exclude, repeats)

    def recommend_for(
        self,
        neighbours: Any,
        k: int = 10,
        *,
        relation: str | None = None,
        among: Any = None,
        repeats: bool = False,
    ) -> tuple[Array, Array]:
        """One row of `recommend`, for a basket that belongs to no node. The model stays as it is.

        Args:
            neighbours: The numbers of the nodes that it links to, oldest first. In a bipartite
                graph the answers are of their side, or for an empty basket of the right one.
            relation: As for `recommend`. The basket's own links are of this relation too.
            k, among, repeats: As for `recommend`.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 2], [1, 2, 3])
            >>> gg.LinkPredictor(method="adamic_adar").fit(g).recommend_for([0], 1)[0].tolist()
            [1]
        """
        fitted, state, scorer = self._as_fitted(), self.state_, self._scorer_of(relation)
        basket = scorer.to_slots(questions.nodes(state, "neighbours", neighbours))
        k, among = questions.count(k), questions.among(state, among)
        questions.check_repeats(state, repeats)
        sides = set(scorer.targets.is_right[basket].tolist()) or {state.index.bipartite}
        if len(sides) > 1:
            raise ValueError("the neighbours must all be on one side")
        (side,) = sides

        def answer() -> tuple[Array, Array]:
            code = None if relation is None else questions.code(state, relation)
            index = growth.with_basket(state, basket, state.index.bipartite and not side, code)
            asked = np.array([state.index.size])
            return scorer.best(index, asked, k, side or code is not None, among, NO_ROWS, repeats)

        indices, scores = fitted._run(answer, blas=False)
        return indices[0], scores[0]

    def similar(
        self, k: int = 10, nodes: Any = None, *, among: Any = None, exclude: Any = None
    ) -> tuple[Array, Array]:
        """The `k` nodes that are most like each node, linked or not, and their similarities.

        A similarity is a mean of cosines, so at most 1. In a bipartite graph the answers are of
        the node's own side.

        Args:
            k, nodes, among, exclude: As for `recommend`.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 2], [1, 2, 3])
            >>> gg.LinkPredictor(method="adamic_adar").fit(g).similar(1, [0])[0].tolist()
            [[2]]
        """
        return self._as_fitted()._best(self._similarity, k, nodes, among, exclude)

    def _best(
        self,
        scorer: IndexScorer,
        k: int,
        nodes: Any,
        among: Any,
        exclude: Any,
        repeats: bool = False,
    ) -> tuple[Array, Array]:
        state, k = self.state_, questions.count(k)
        questions.check_repeats(state, repeats)
        nodes = questions.nodes(
            state, "nodes", np.arange(len(state.nodes)) if nodes is None else nodes
        )
        limits = questions.among(state, among), questions.excluded(state, exclude, nodes)
        return self._run(lambda: scorer.recommend(k, nodes, *limits, repeats), blas=False)

    def top_pairs(
        self, count: int, nodes: Any = None, relation: str | None = None
    ) -> tuple[Array, Array]:
        """The likeliest new links of the whole graph, best first: rows of two nodes, and scores.

        Without direction a pair comes once, with the lower number first.

        Args:
            count: How many; there are fewer only if the graph lacks fewer.
            nodes: Node numbers. Only pairs with one of these count; if directed, as the source.
            relation: As for `recommend`.

        Example:
            >>> g = gg.Graph.from_edges([0, 1], [1, 2])
            >>> gg.LinkPredictor(method="adamic_adar").fit(g).top_pairs(5)[0].tolist()
            [[0, 2]]
        """
        fitted, count = self._as_fitted(), checks.count("count", count)
        nodes = questions.nodes(
            self.state_, "nodes", self.sources(relation) if nodes is None else nodes
        )
        return fitted._run(lambda: self._scorer_of(relation).top_pairs(count, nodes), blas=False)

    def sources(self, relation: str | None = None) -> Array:
        """The numbers of the nodes that have answers: all, a bipartite graph's left ones, or those
        that can start a relation.

        Args:
            relation: As for `recommend`.

        Example:
            >>> g = gg.Graph.from_biadjacency(np.ones((2, 3)))
            >>> gg.LinkPredictor(method="popularity").fit(g).sources().tolist()
            [0, 1]
        """
        state = self._as_fitted().state_
        if relation is None:
            return frames.sources(state)
        (slots,) = np.nonzero(self._ends.can_start(questions.code(state, relation)))
        return np.sort(state.numbering.to_numbers(slots))

    def explain(
        self, pairs: Any, count: int = 3, backend: str = "pandas", *, relation: str | None = None
    ) -> Any:
        """A data frame with the paths and the signals that count most for each pair.

        Beside the two ids it has `kind` ("path" or "signal"), `reason` and `weight`. docs/links.md
        says how to read them.

        Args:
            pairs: As for `score_pairs`; or a data frame whose first two columns hold ids, such as
                one from `to_frame`.
            count: The most paths for a pair, and the most signals.
            backend: "pandas", "polars" or "pyarrow".
            relation: As for `recommend`. The paths then name their relations.

        Example:
            >>> g = gg.Graph.from_edges([0, 1], [1, 2], ids=["ann", "bo", "cy"])
            >>> gg.LinkPredictor(method="adamic_adar").fit(g).explain([[0, 2]])["reason"].tolist()
            ['ann - bo - cy', 'adamic_adar']
        """
        fitted, state, count = self._as_fitted(), self.state_, checks.count("count", count)
        pairs = questions.pairs(
            state,
            frames.pairs(state, pairs, frames.end_types(self, state, relation))
            if checks.is_frame(pairs)
            else pairs,
        )
        found = fitted._run(lambda: reasons(state, pairs, count, relation))
        columns = {"kind": found.kind, "reason": found.text, "weight": found.weight}
        return frames.of_pairs(state, pairs[found.pair], columns, backend)

    def to_frame(
        self,
        k: int = 10,
        ids: Any = None,
        *,
        relation: str | None = None,
        type: str | None = None,
        among: Any = None,
        exclude: Any = None,
        basket: Any = None,
        similar: bool = False,
        repeats: bool = False,
        backend: str = "pandas",
    ) -> Any:
        """Answers as a data frame with the columns of the command's output. All nodes are ids here.

        Args:
            k: The answers for each node.
            ids: The nodes to answer for: by default all, or in a bipartite graph the left ones.
            type: Their type. In a bipartite graph it is by default the left one; with `basket` or
                `similar`, the right one.
            among: The only nodes that may be answers.
            exclude: Pairs that are no answers: a data frame with two columns of ids, or a `Graph`.
            basket: In place of `ids`, the neighbours for `recommend_for`.
            similar: Whether to ask `similar`, and not `recommend`.
            relation, repeats: As for `recommend`.
            backend: "pandas", "polars" or "pyarrow".

        Example:
            >>> g = gg.Graph.from_edges([0, 1], [1, 2], ids=["ann", "bo", "cy"])
            >>> gg.LinkPredictor(method="common_neighbours").fit(g).to_frame(1, ["ann"])
              source target  score
            0    ann     cy    1.0
        """
        question = frames.Question(k, ids, type, among, exclude, basket, similar, repeats, relation)
        return frames.answer(self, self._as_fitted().state_, question).frame(backend)

    @cached_property
    def graph_(self) -> Graph:
        """The fitted graph with all updates, whose node numbers all methods take and give."""
        state: LinkState = self.state_
        return state.graph()

    @property
    def uses_times_(self) -> bool:
        """Whether it learned from the times of a log."""
        return self.state_.index.clock is not None

    @cached_property
    def _scorer(self) -> IndexScorer:
        state = self._as_fitted().state_
        return IndexScorer(state.index, state.ranking(), state.numbering)

    @cached_property
    def _similarity(self) -> IndexScorer:
        state = self._as_fitted().state_
        return IndexScorer(state.index, similarity(state.index), state.numbering)

    @cached_property
    def _ends(self) -> Ends:
        state = self._as_fitted().state_
        types = state.nodes.codes
        every = np.arange(state.index.size)
        return Ends(
            state.index, None if types is None else types[state.numbering.to_numbers(every)]
        )

    @cached_property
    def _relation_ranking(self) -> Ranking:
        state: LinkState = self.state_
        return state.relation_ranking()

    def _scorer_of(self, relation: str | None) -> IndexScorer:
        if relation is None:
            return self._scorer
        state = self._as_fitted().state_
        code, ranking = questions.code(state, relation), self._relation_ranking
        return RelationScorer(state.index, ranking, state.numbering, self._ends, code, state.rules)

    def _answer_with(self, scorer: IndexScorer) -> None:
        for name in _DERIVED:
            vars(self).pop(name, None)
        self._scorer = scorer

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    def __repr__(self) -> str:
        if not hasattr(self, "state_"):
            return super().__repr__()
        return f"{super().__repr__()} fitted on {self.state_.describe(self.graph_)}"

    def _check_state(self) -> None:
        self.state_ = self.state_.current()
