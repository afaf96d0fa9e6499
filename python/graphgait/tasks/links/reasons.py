"""Why pairs score as they do: the paths between their ends, and the signals that count most."""

from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core import linalg
from graphgait._core.checks import Array
from graphgait.features.pairs import features
from graphgait.features.pairs.features import Signals
from graphgait.features.pairs.graphs import is_among, run_starts
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.programs import PairProgram
from graphgait.features.pairs.rules import Rules, asking
from graphgait.features.pairs.time_features import HISTORY, repeat_features
from graphgait.features.pairs.triples import is_symmetric
from graphgait.tasks.links import questions
from graphgait.tasks.links.learned import next_event_inputs, ranker_inputs, typed_inputs
from graphgait.tasks.links.ranker import Ranker
from graphgait.tasks.links.state import LinkState


class Reasons(NamedTuple):
    """Rows of a table, in the order of their pairs and with the weightiest first."""

    #: Which of the pairs each is about.
    pair: Array
    kind: list[str]
    text: list[str]
    weight: Array


class _Paths(NamedTuple):
    pair: Array
    #: The one or two nodes between the ends.
    inner: Array
    weight: Array


def _heaviest(pair: Array, weight: Array, count: int) -> Array:
    """The places of each pair's `count` largest weights, by pair and then descending."""
    order = np.lexsort((-weight, pair))
    return order[np.arange(len(order)) - pair[order].searchsorted(pair[order]) < count]


def _scales(index: PairIndex, nodes: Array) -> Array:
    return index.values(index.scale("plain"), nodes)


def _shared(index: PairIndex, src: Array, dst: Array) -> _Paths:
    """Each shared neighbour, with its path's entry in the squared normalised adjacency matrix."""
    rows = [index.sparse[features.LINKS.name].take(ends) for ends in (src, dst)]
    keys = [own.keys() for own in rows]
    out, back = (
        own.where(is_among(a, b)) for own, a, b in zip(rows, keys, keys[::-1], strict=True)
    )
    pair, weight = out.owners(), _scales(index, out.indices) ** 2
    if out.values is not None:
        weight *= out.values * back.values
    return _Paths(
        pair, out.indices[:, None], weight * (_scales(index, src) * _scales(index, dst))[pair]
    )


def _three_steps(index: PairIndex, src: Array, dst: Array, count: int) -> _Paths:
    """The source's neighbours through which most paths lead, each with its heaviest path."""
    out = index.sparse[features.LINKS.name].take(src)
    out = out.where(out.indices != dst[out.owners()])
    pair, first = out.owners(), out.indices
    onward = PairProgram([features.two_steps(index)])(index, dst[pair], first)[:, 0]
    weight = onward * _scales(index, src)[pair] * _scales(index, first)
    weight *= 1 if out.values is None else out.values
    kept = _heaviest(pair, weight, count)
    pair, first, weight = pair[kept], first[kept], weight[kept]
    shared = _shared(index, first, dst[pair])
    (proper,) = np.nonzero(shared.inner[:, 0] != src[pair[shared.pair]])
    best = proper[_heaviest(shared.pair[proper], shared.weight[proper], 1)]
    found = shared.pair[best]
    return _Paths(pair[found], np.column_stack([first[found], shared.inner[best]]), weight[found])


def _signals(state: LinkState, src: Array, dst: Array, code: int | None) -> tuple[list[str], Array]:
    """The names of the signals, and what each adds to each pair's score; NaN if it is not read."""
    if state.learned is None:
        if code is None:
            return [state.method], state.ranking().of_pairs(state.index, src, dst)
        return [state.method], state.relation_ranking().of_pairs(
            asking(state.index, code), src, dst
        )
    index, learned, ones = state.index, state.learned, np.ones(len(src), np.float32)
    if code is not None and (typed := learned.by_relation):
        rankers = [(typed.ranker, typed_inputs(index), ones)]
        return _contributions(typed.rules.on(index, code), rankers, src, dst)
    rankers = [(learned.ranker, ranker_inputs(index), ones)]
    if learned.repeats is not None and learned.next_event is not None:
        history, at_once = PairProgram([HISTORY.entry(), learned.of_log(index)[2]])(
            index, src, dst
        ).T
        rankers = [
            (learned.ranker, ranker_inputs(index), (history == 0) * (1 - at_once)),
            (learned.repeats, repeat_features(index), (history > 0) * (1 - at_once)),
            (learned.next_event, next_event_inputs(index), at_once),
        ]
    return _contributions(index, rankers, src, dst)


def _contributions(
    index: PairIndex, rankers: list[tuple[Ranker, Signals, Array]], src: Array, dst: Array
) -> tuple[list[str], Array]:
    """Each ranker comes with its features, and with its weight in each pair's score."""
    names = list(dict.fromkeys(name for ranker, *_ in rankers for name in ranker.inputs))
    shares = np.full((len(src), len(names)), np.nan, np.float32)
    for ranker, signals, weights in rankers:
        rows, columns = weights > 0, list(map(names.index, ranker.inputs))
        values = PairProgram([signals[name] for name in ranker.inputs])(index, src[rows], dst[rows])
        shares[np.ix_(rows, columns)] = ranker.contributions(values) * weights[rows, None]
    return names, shares


def _words(state: LinkState, slots: Array) -> Array:
    ids = state.nodes.ids[state.numbering.to_numbers(slots.ravel())]
    return np.array(node_ids.as_text(ids), object).reshape(slots.shape)


def _plain_paths(
    state: LinkState, src: Array, dst: Array, count: int
) -> tuple[Array, list[str], Array]:
    """Each pair's heaviest paths: which pair each is of, its text and its weight."""
    found = [_shared(state.index, src, dst), _three_steps(state.index, src, dst, count)]
    texts: list[str] = []
    for own in found:
        texts += map(
            " - ".join, _words(state, np.column_stack([src[own.pair], own.inner, dst[own.pair]]))
        )
    pair, weight = (np.concatenate([getattr(own, c) for own in found]) for c in ("pair", "weight"))
    kept = _heaviest(pair, weight, count)
    return pair[kept], [texts[place] for place in kept], weight[kept]


def _typed_paths(
    state: LinkState, src: Array, dst: Array, count: int, rules: Rules, code: int
) -> tuple[Array, list[str], Array]:
    """The same from a relation's rules. A weight is the rule's confidence."""
    found, names = rules.witnesses(state.index, code, src, dst), state.index.relations
    (starts,) = np.nonzero(run_starts(found.owners(), found.weights))
    pair, rule = found.owners()[starts], found.weights[starts].astype(np.int64)
    kept = _heaviest(pair, rules.measures[rule, 0], count)
    pair, paths = pair[kept], rules.paths[rule[kept]]
    places = (starts[kept] - paths.indptr[:-1]).repeat(paths.lengths) + np.arange(
        len(paths.indices)
    )
    forms = (" -{}- ", " -{}- ") if is_symmetric(state.index) else (" -{}-> ", " <-{}- ")
    arrows = np.array([form.format(name) for name in names for form in forms], object)
    steps = arrows[paths.indices] + _words(state, found.indices[places])
    pieces = zip(_words(state, src[pair]), pairwise(paths.indptr), strict=True)
    return (
        pair,
        [first + "".join(steps[a:b]) for first, (a, b) in pieces],
        rules.measures[rule[kept], 0],
    )


def _of_block(state: LinkState, pairs: Array, count: int, code: int | None) -> Reasons:
    src, dst = state.numbering.to_slots(pairs).T
    if code is None or state.rules is None:
        pair, texts, weight = _plain_paths(state, src, dst, count)
    else:
        pair, texts, weight = _typed_paths(state, src, dst, count, state.rules, code)
    num_paths = len(pair)
    names, shares = _signals(state, src, dst, code)
    of_signal, signals = np.nonzero(~np.isnan(shares))
    strongest = _heaviest(of_signal, shares[of_signal, signals], count)
    of_signal, signals = of_signal[strongest], signals[strongest]
    texts += [names[place] for place in signals]
    weight = np.append(weight, shares[of_signal, signals])
    order = np.argsort(pair := np.append(pair, of_signal), kind="stable")
    kinds = ["path" if place < num_paths else "signal" for place in order]
    return Reasons(pair[order], kinds, [texts[place] for place in order], weight[order])


def reasons(state: LinkState, pairs: Array, count: int, relation: str | None = None) -> Reasons:
    """For each row of two node numbers, up to `count` paths and as many signals."""
    found = Reasons(np.zeros(0, np.int64), [], [], np.zeros(0, np.float32))
    code = None if relation is None else questions.code(state, relation)
    places, weights = [found.pair], [found.weight]
    for rows in linalg.row_blocks(len(pairs), 1, 2048):
        own = _of_block(state, pairs[rows], count, code)
        places.append(own.pair + rows.start)
        weights.append(own.weight)
        found.kind.extend(own.kind)
        found.text.extend(own.text)
    return found._replace(pair=np.concatenate(places), weight=np.concatenate(weights))


def texts(state: LinkState, pairs: Array, relation: str | None) -> list[str]:
    """For each pair, its strongest paths and signals in one text. One with node -1 has none."""
    (known,), joined = np.nonzero((pairs >= 0).all(axis=1)), [""] * len(pairs)
    found = reasons(state, pairs[known], 2, relation)
    for pair, rows in groupby(zip(found.pair, found.text, strict=True), lambda row: row[0]):
        joined[known[pair]] = "; ".join(text for _, text in rows)
    return joined
