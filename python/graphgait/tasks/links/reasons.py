"""Why pairs score as they do: the paths between their ends, and the signals that count most."""

from typing import NamedTuple

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core import linalg
from graphgait._core.checks import Array
from graphgait.features.pairs import features
from graphgait.features.pairs.features import Signals
from graphgait.features.pairs.graphs import is_among
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.programs import PairProgram
from graphgait.features.pairs.time_features import HISTORY, repeat_features
from graphgait.tasks.links.learned import next_event_inputs, ranker_inputs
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


def _signals(state: LinkState, src: Array, dst: Array) -> tuple[list[str], Array]:
    """The names of the signals, and what each adds to each pair's score; NaN if it is not read."""
    if state.learned is None:
        return [state.method], state.ranking().of_pairs(state.index, src, dst)
    index, learned = state.index, state.learned
    rankers = [(learned.ranker, ranker_inputs(index), np.ones(len(src), np.float32))]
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


def _of_block(state: LinkState, pairs: Array, count: int) -> Reasons:
    index, (src, dst) = state.index, state.numbering.to_slots(pairs).T
    found = [_shared(index, src, dst), _three_steps(index, src, dst, count)]
    texts: list[str] = []
    for own in found:
        nodes = np.column_stack(
            [pairs[own.pair, 0], state.numbering.to_numbers(own.inner), pairs[own.pair, 1]]
        )
        words = np.array(node_ids.as_text(state.nodes.ids[nodes.ravel()]), object)
        texts += map(" - ".join, words.reshape(nodes.shape))
    pair, weight = (np.concatenate([getattr(own, c) for own in found]) for c in ("pair", "weight"))
    kept = _heaviest(pair, weight, count)

    names, shares = _signals(state, src, dst)
    of_signal, signals = np.nonzero(~np.isnan(shares))
    strongest = _heaviest(of_signal, shares[of_signal, signals], count)
    of_signal, signals = of_signal[strongest], signals[strongest]
    texts = [texts[place] for place in kept] + [names[place] for place in signals]
    weight = np.append(weight[kept], shares[of_signal, signals])
    order = np.argsort(pair := np.append(pair[kept], of_signal), kind="stable")
    kinds = ["path" if place < len(kept) else "signal" for place in order]
    return Reasons(pair[order], kinds, [texts[place] for place in order], weight[order])


def reasons(state: LinkState, pairs: Array, count: int) -> Reasons:
    """For each row of two node numbers, up to `count` paths and as many signals."""
    found = Reasons(np.zeros(0, np.int64), [], [], np.zeros(0, np.float32))
    places, weights = [found.pair], [found.weight]
    for rows in linalg.row_blocks(len(pairs), 1, 2048):
        own = _of_block(state, pairs[rows], count)
        places.append(own.pair + rows.start)
        weights.append(own.weight)
        found.kind.extend(own.kind)
        found.text.extend(own.text)
    return found._replace(pair=np.concatenate(places), weight=np.concatenate(weights))
