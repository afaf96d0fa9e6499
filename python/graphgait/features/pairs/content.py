"""The nodes' own features in a link model's index.

| Matrix | A node's row |
| --- | --- |
| `features` | Its leading features |
| `similar` | If it has few links, the nodes whose features are most like its own |
| `similar_to` | The nodes that have it as `similar` |
| `words`, `profile` | Its counts by tf-idf, and the sum of its neighbours' |
| `word_nodes` | For each word, the nodes with few links that have it |
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from graphgait._core import linalg
from graphgait._core.checks import Array, Matrix
from graphgait._core.nodes import as_nodes
from graphgait.data.table import Categories, Numbers, Table, renamed
from graphgait.features.named import numbered
from graphgait.features.nodes import weights
from graphgait.features.nodes.features import OwnFeatures
from graphgait.features.pairs.formulas import Links
from graphgait.features.pairs.index import PairIndex, affordable
from graphgait.features.pairs.programs import Matrices, rows_of
from graphgait.features.pairs.tables import Dense, Rows, Sparse
from graphgait.features.preparation import Preparation
from graphgait.graph import Graph
from graphgait.neighbours import knn
from graphgait.storage.records import Record

#: A node with fewer links than this is also described by so many nodes with similar features.
LOW_DEGREE, SIMILAR_NODES = 6, 24
#: This many of each end's leading features are read as they are, since unlike nodes may link too.
LEADING_FEATURES = 6


class Content(NamedTuple):
    """Some nodes' features."""

    x: Array
    #: Their counts by tf-idf, if they have any. Principal components would lose the rare ones.
    words: Rows | None
    #: Whether each has any features at all.
    is_described: Array

    def take(self, nodes: Array) -> Content:
        """Those of these nodes."""
        words = None if self.words is None else self.words[nodes]
        return Content(self.x[nodes], words, self.is_described[nodes])


@dataclass(frozen=True, eq=False)
class ContentEncoder(Record, tag="content_encoder"):
    """From a table of features to `Content`."""

    preparation: Preparation
    own: OwnFeatures
    #: How many of its words a node keeps.
    num_words: int
    #: The one row of `x` that a node without features has.
    blank: Array

    @classmethod
    def fit(
        cls, g: Graph, table: Table | None, rng: np.random.Generator
    ) -> tuple[ContentEncoder, Content] | tuple[None, None]:
        """The encoder and the table's content; neither if the features say nothing."""
        width = affordable(2**25, g.num_nodes, 64, 256)
        inputs, preparation = weights.prepared_inputs(g, table, width, rng, quick=True)
        if preparation is None or table is None:
            return None, None
        own, x = OwnFeatures.fit(inputs, width, rng)
        blank = own.of_rows(preparation.transform(table.take(np.array([-1]))))
        encoder = cls(preparation, own, affordable(2**24, g.num_nodes, 16, 64), blank)
        return encoder, encoder._content(x, table)

    def transform(self, table: Table) -> Content:
        """The content of other rows, which have ids."""
        table = self._as_fitted(table)
        x = self.own.of_rows(self.preparation.transform(table))
        return self._content(x, table)

    def _content(self, x: Array, table: Table) -> Content:
        blocks = linalg.row_blocks(*x.shape)
        is_described = np.concatenate([(abs(x[b] - self.blank) > 1e-5).any(axis=1) for b in blocks])
        return Content(x, self._words(self.preparation.weighted_counts(table)), is_described)

    def _as_fitted(self, table: Table) -> Table:
        """If each type had its own table, columns bear their type's name, and others' are blank."""
        types = [name for name, count in as_nodes(table).counts.items() if count]
        prefix, fitted = f"{types[0]}:" if len(types) == 1 else "\0", self.preparation
        if not any(name.startswith(prefix) for name in fitted.feature_names):
            return table
        own, left_out = (
            [renamed(g, prefix) for g in kind] for kind in (table.columns, table.left_out)
        )
        if numbers := [name for name in fitted.names if not name.startswith(prefix)]:
            own.append(Numbers(np.full((len(table), len(numbers)), np.nan), numbers))
        words = (
            name
            for name in fitted.feature_names[len(fitted.names) :]
            if not name.startswith(prefix)
        )
        own += [Categories(name, np.full(len(table), -1), []) for name in words]
        return Table(own, None, left_out)

    def _words(self, counts: Matrix | None) -> Rows | None:
        if counts is None:
            return None
        rows = Rows(counts.indptr.astype(np.int64), counts.indices.astype(np.int32), counts.data)
        data = Matrices(sparse={"words": Sparse.of(rows)}, dense={}, columns=counts.shape[1])
        kept = Links("words").row.largest(self.num_words)
        return _unit_rows(rows_of(kept, data, np.arange(len(rows))))


def _unit_rows(rows: Rows) -> Rows:
    assert rows.values is not None
    norms = np.sqrt(replace(rows, values=rows.values**2).sums())
    return replace(rows, values=rows.values / norms.repeat(rows.lengths))


def profiles(index: PairIndex, nodes: Array) -> Rows:
    """These nodes' rows of `profile`."""
    summed = Links("plain.links").row.times(Links("words"), index.budget)
    return _unit_rows(rows_of(summed.largest(index.two_step_width), index, nodes))


def nearest(x: Array, nodes: Array, is_described: Array) -> Array:
    """For each of the nodes, the ascending numbers of the described ones that are most like it.

    Thousands of equal rows would all tie. So only a few of them are searched, and one of them asks.
    """
    if not len(nodes):
        return np.zeros((0, 0), np.int32)
    salt = np.random.default_rng(0).integers(2**63, size=x.shape[1], dtype=np.uint64)
    hashes = np.concatenate(
        [x[rows].view(np.uint32) @ salt for rows in linalg.row_blocks(*x.shape)]
    )
    (described,) = np.nonzero(is_described)
    order = described[np.argsort(hashes[described], kind="stable")]
    ranks = np.arange(len(order)) - hashes[order].searchsorted(hashes[order])
    kept = np.sort(order[ranks <= SIMILAR_NODES]).astype(np.int32)
    _, askers, places = np.unique(hashes[nodes], return_index=True, return_inverse=True)
    count, searched = min(SIMILAR_NODES + 1, len(kept)), x if len(kept) == len(x) else x[kept]
    found = knn(searched, count, method="approx", queries=x[nodes[askers]], recall=0.7, seed=0)[0]
    return kept[np.sort(found)][places]


def with_similar(index: PairIndex, leading: Array, nodes: Array, similar: Array) -> PairIndex:
    """With the nodes' `leading` features, and a row of `similar` nodes for each of `nodes`."""
    ends = nodes.repeat(similar.shape[1]), similar.ravel()
    matrices = {
        "features": Dense.of(leading, numbered("features", leading.shape[1])),
        "similar": Sparse.of(Rows.of_entries(index.size, *ends, None)),
        "similar_to": Sparse.of(Rows.of_entries(index.size, *ends[::-1], None)),
    }
    return index.having(matrices)


def with_content(index: PairIndex, content: Content) -> PairIndex:
    """With all matrices of this module."""
    (x, words, is_described), n = content, index.size
    is_low = index.dense["plain.degrees"].column("degree") < LOW_DEGREE
    low = np.flatnonzero(is_low & is_described)
    similar = nearest(x, low, is_described)
    index = with_similar(index, x[:, :LEADING_FEATURES].copy(), low, similar)
    if words is None:
        return index
    num_words = int(words.indices.max(initial=0)) + 1
    own = words.where(is_low[words.owners()])
    by_word = Rows.of_entries(num_words, own.indices, own.owners(), own.values)
    index = replace(index, columns=max(n, num_words))
    index = index.having({"words": Sparse.of(words), "word_nodes": Sparse.of(by_word)})
    return index.having({"profile": Sparse.of(profiles(index, np.arange(n)))})
