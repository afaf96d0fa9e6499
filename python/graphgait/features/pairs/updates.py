"""Takes new nodes, arcs and features into an index. Only the rows of the nodes concerned are made
again, and their embeddings are folded in from their new neighbours'."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphgait._core import linalg
from graphgait._core.checks import Array
from graphgait.features.pairs import content as contents
from graphgait.features.pairs.content import Content
from graphgait.features.pairs.features import unweighted
from graphgait.features.pairs.formulas import Links
from graphgait.features.pairs.graphs import as_keys, is_among
from graphgait.features.pairs.index import FAR_ROLE, PairIndex, degree_tables
from graphgait.features.pairs.programs import PairProgram, rows_of
from graphgait.features.pairs.tables import Patched, Rows

#: A clustering coefficient is estimated from this many neighbours.
PROBES = 6


class Arcs(NamedTuple):
    """Distinct arcs. Without direction, each edge is listed both ways."""

    src: Array
    dst: Array
    weights: Array

    def reversed(self) -> Arcs:
        """With the ends exchanged."""
        return Arcs(self.dst, self.src, self.weights)

    def where(self, is_kept: Array) -> Arcs:
        """Only those that are marked."""
        return Arcs(*(column[is_kept] for column in self))


def tidied(index: PairIndex) -> PairIndex:
    """With large patches merged into their matrices."""
    matrices: dict[str, Patched] = {**index.sparse, **index.dense}
    return index.having({name: own.tidied() for name, own in matrices.items()})


def with_nodes(index: PairIndex, is_right: Array) -> PairIndex:
    """With more nodes at its end, which have no links."""
    count = len(is_right)
    if not count:
        return index
    nodes, size = np.arange(index.size, index.size + count), index.size + count
    no_links = Rows(np.zeros(count + 1, np.int64), nodes[:0])
    rows = {
        name: np.zeros((count, own.base.shape[1]), own.base.dtype)
        for name, own in index.dense.items()
    }
    for role in index.roles:
        rows |= {name: own.base for name, own in degree_tables(role, no_links, is_right).items()}
    tables = {name: own.replaced(nodes, rows[name]) for name, own in index.dense.items()}
    return replace(index, size=size, columns=max(index.columns, size)).having(tables)


def with_arcs(index: PairIndex, arcs: Arcs, only: int | None = None) -> PairIndex:
    """With more arcs. With `only`, no row changes but that node's, which is enough to ask it."""
    proper = arcs.where(arcs.src != arcs.dst)
    listed = {"arcs": arcs, "plain.links": proper}
    if index.directed:
        both = Arcs(*map(np.append, proper, proper.reversed(), strict=True))
        listed |= {"reversed_arcs": arcs.reversed(), "plain.links": both}
        listed |= {"sender.links": proper, "receiver.links": proper.reversed()}
    before, added = index, {}
    for name, own in listed.items():
        own, role = own if only is None else own.where(own.src == only), name.partition(".")[0]
        if role in index.units:
            most = index.weighting.most
            own = own._replace(weights=(own.weights / index.units[role]).clip(max=most))
            added[role] = own = _that_change(index, name, own)
        index = index.having(
            {name: index.sparse[name].added(*own, most if role in added else np.inf)}
        )

    touched = {role: np.unique(own.src) for role, own in added.items() if len(own.src)}
    for role, nodes in touched.items():
        is_right = index.values(index.column(f"{role}.degrees", "is_right"), nodes)
        links = index.sparse[f"{role}.links"].take(nodes)
        for name, table in degree_tables(role, links, is_right).items():
            index = index.replaced(name, nodes, table.base)
    for role, nodes in touched.items() if index.forms else ():
        index = _with_paths(_folded_in(before, index, role, added[role]), role, nodes)
    return index


def _that_change(index: PairIndex, name: str, arcs: Arcs) -> Arcs:
    """Without weights, an arc that is there already changes nothing."""
    if index.sparse[name].base.values is not None:
        return arcs
    nodes = np.unique(arcs.src)
    old = index.sparse[name].take(nodes)
    is_old = is_among(as_keys(arcs.src, arcs.dst), as_keys(nodes[old.owners()], old.indices))
    return arcs._replace(weights=np.ones(len(is_old))).where(~is_old)


def _with_paths(index: PairIndex, role: str, nodes: Array) -> PairIndex:
    far, scale = FAR_ROLE[role], index.scale(role)
    middles = index.step(role).scaled(index.scale(far))
    two = middles.times(Links(f"{far}.links"), index.budget).scaled(scale)
    found = rows_of(two.others().largest(index.two_step_width), index, nodes)
    own_scales = index.values(scale, nodes)
    found = replace(found, values=found.values * own_scales.repeat(found.lengths))
    index = index.replaced(f"{role}.two_steps", nodes, found)
    index = index.replaced(f"{role}.sums", nodes, index.sums(role, nodes))
    if role == "plain" and "clustering" in index.dense:
        index = index.replaced("clustering", nodes, _clustering(index, nodes))
    if role == "plain" and "profile" in index.sparse:
        index = index.replaced("profile", nodes, contents.profiles(index, nodes))
    return index


def _clustering(index: PairIndex, nodes: Array) -> Array:
    links, rows = unweighted(index), index.sparse["plain.links"].take(nodes)
    places = rows.indptr[:-1, None] + rows.lengths[:, None] * np.arange(PROBES) // PROBES
    pairs = nodes.repeat(PROBES), rows.indices[places.ravel()]
    shared = PairProgram([links.row.inner(links)])(index, *pairs).reshape(-1, PROBES).mean(axis=1)
    return (shared / (rows.lengths - 1).clip(min=1)).astype(np.float32)[:, None]


def _space(index: PairIndex, role: str, nodes: Array) -> Array:
    return linalg.widened(index.dense[f"{role}.space"].take(nodes).view(np.uint16))


def _with_space(index: PairIndex, role: str, nodes: Array, rows: Array) -> PairIndex:
    halves = linalg.by_blocks(len(rows), rows.shape[1], rows.__getitem__, compact=True)
    return index.replaced(f"{role}.space", nodes, halves.view(np.int32))


def _strengths(index: PairIndex, role: str, nodes: Array) -> Array:
    return index.values(index.column(f"{role}.degrees", "strength"), nodes)[:, None]


def _folded_in(before: PairIndex, after: PairIndex, role: str, added: Arcs) -> PairIndex:
    """A spectral row follows the eigenvectors' equation (Nyström's method). Each other embedding
    moves towards the mean of the new neighbours'."""
    nodes, rows = np.unique(added.src, return_inverse=True)
    others, columns = np.unique(added.dst, return_inverse=True)
    new = Rows.of_entries(len(nodes), rows, columns, added.weights.astype(np.float32))
    gather = linalg.operator(new.to_scipy(len(others)))
    far, forms = FAR_ROLE[role], before.forms[role]
    own, theirs = _space(before, role, nodes), _space(before, far, others)

    def scales(index: PairIndex, role: str, nodes: Array) -> Array:
        return (_strengths(index, role, nodes) + np.float32(index.regularisers[role])) ** -0.5

    values = forms["spectrum"][spectral := np.abs(forms["spectrum"]) > 1e-3]
    their_norms = before.dense[f"{far}.norm"].take(others) * scales(after, far, others)
    own_norms = before.dense[f"{role}.norm"].take(nodes) / scales(before, role, nodes)
    z = own[:, spectral] * own_norms + gather(theirs[:, spectral] * their_norms) / values
    norms = np.linalg.norm(z, axis=1, keepdims=True) * scales(after, role, nodes)
    # Small eigenvalues amplify, so nodes that update each other in turn would grow without bound.
    longest = np.maximum.reduceat(
        before.dense[f"{far}.norm"].take(others)[new.indices], new.indptr[:-1]
    )
    norms = np.minimum(norms, np.maximum(longest, before.dense[f"{role}.norm"].take(nodes)))
    own[:, spectral] = linalg.unit_rows(z)
    inertia = _strengths(before, role, nodes) + 1
    for name in forms.keys() & {"position_cosine", "smoothed_cosine", "community_cosine"}:
        block = forms[name] > 0
        own[:, block] = linalg.unit_rows(own[:, block] * inertia + gather(theirs[:, block]))
    return _with_space(after, role, nodes, own).replaced(f"{role}.norm", nodes, norms)


def with_features(index: PairIndex, nodes: Array, x: Array) -> PairIndex:
    """With these nodes' own features. Without links, their smoothed ones are the same."""
    rows, forms = _space(index, "plain", nodes), index.forms["plain"]
    unit, is_alone = linalg.unit_rows(x.copy()), _strengths(index, "plain", nodes)[:, 0] == 0
    rows[:, forms["feature_cosine"] > 0] = unit
    rows[np.ix_(is_alone, forms["smoothed_cosine"] > 0)] = unit[is_alone]
    leading = x[:, : len(index.dense["features"].names)]
    return _with_space(index, "plain", nodes, rows).replaced("features", nodes, leading)


def with_content(index: PairIndex, nodes: Array, content: Content) -> PairIndex:
    """As `with_features`, and so that other nodes find these by their features. The search for
    similar nodes reads the features of all."""
    index, forms = with_features(index, nodes, content.x), index.forms["plain"]
    degrees = index.values(index.column("plain.degrees", "degree"), nodes)
    is_low, every = (degrees < contents.LOW_DEGREE) & content.is_described, np.arange(index.size)
    if is_low.any():
        low, own = nodes[is_low], forms["feature_cosine"] > 0
        x = linalg.by_blocks(
            index.size, int(own.sum()), lambda r: _space(index, "plain", every[r])[:, own]
        )
        similar = contents.nearest(x, low, np.ones(len(x), bool))
        count = similar.shape[1]
        index = index.replaced(
            "similar", low, Rows(count * np.arange(len(low) + 1), similar.ravel())
        )
        back = index.sparse["similar_to"].added(similar.ravel(), low.repeat(count), np.ones(0))
        index = _with_community(
            index.having({"similar_to": back}), low, similar, degrees[is_low] == 0
        )
    if (words := content.words) is None or words.values is None:
        return index
    index = replace(index, columns=max(index.columns, int(words.indices.max(initial=0)) + 1))
    index, owners = index.replaced("words", nodes, words), words.owners()
    entries = Arcs(words.indices, nodes[owners], words.values).where(is_low[owners])
    return index.having({"word_nodes": index.sparse["word_nodes"].added(*entries)})


def _with_community(index: PairIndex, nodes: Array, similar: Array, is_alone: Array) -> PairIndex:
    """A node without links takes the mean community of the nodes that are like it."""
    nodes, block = nodes[is_alone], index.forms["plain"]["community_cosine"] > 0
    rows = _space(index, "plain", nodes)
    summed = np.sum([_space(index, "plain", own)[:, block] for own in similar[is_alone].T], axis=0)
    rows[:, block] = linalg.unit_rows(summed)
    return _with_space(index, "plain", nodes, rows)
