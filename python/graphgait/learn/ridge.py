"""Ridge regressions from the parts to the classes, with each fold of labels left out in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import cho_solve

from graphgait._core import checks, linalg, threads
from graphgait._core.checks import Array
from graphgait.features.named import NamedColumns, numbered
from graphgait.storage.records import Record

#: The name of the ridge that reads all parts. Each other one has the name of its part.
ALL_PARTS = "all"
#: The L2 penalties that are tried, in units of a row's mean square length.
PENALTIES = np.array([0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 1000])
#: Raises the chosen penalty: one that is too low costs more accuracy than one that is too high.
PENALTY_FACTOR = 1.5
#: The penalty is chosen, and self-training is done, on at most this many rows.
SAMPLE_ROWS = 3000


@dataclass(frozen=True, eq=False)
class Ridge(Record, tag="ridge"):
    """Scores for each class, which are 0 for an average row."""

    #: It reads the joined parts' columns from this one on.
    first: int
    weights: Array
    bias: Array

    def __post_init__(self) -> None:
        self.require_shapes(bias=(None,), weights=(None, len(self.bias)))

    def __call__(self, rows: Array) -> Array:
        return rows[:, self.first : self.first + len(self.weights)] @ self.weights + self.bias


class JoinedParts:
    """The parts' blocks side by side, each at its weight, made a few rows at a time."""

    def __init__(
        self,
        blocks: Mapping[str, Array],
        weights: Sequence[float],
        more: Mapping[str, Array] | None = None,
    ) -> None:
        """`more` are blocks that only `named` gives, after the parts."""
        self.blocks, self.weights = list(blocks.values()), weights
        self.every = every = {**blocks, **(more or {})}
        ends = np.cumsum([block.shape[1] for block in every.values()]).tolist()
        self.all_spans = dict(zip(every, map(slice, [0, *ends], ends, strict=False), strict=True))
        #: Each part's columns, by its name.
        self.spans = {part: self.all_spans[part] for part in blocks}
        self.num_nodes, self.width = len(self.blocks[0]), ends[len(blocks) - 1]
        #: The names of each part's columns, such as `role.0`.
        self.columns = {part: numbered(part, block.shape[1]) for part, block in every.items()}
        self.names = tuple(name for own in self.columns.values() for name in own)

    def __getitem__(self, nodes: Array | slice) -> Array:
        return linalg.side_by_side(self.blocks, self.weights, nodes)

    def named(self, nodes: Array | slice) -> NamedColumns:
        """The nodes' rows, with the names of their columns."""
        weights = [*self.weights, *[1] * (len(self.every) - len(self.blocks))]
        return NamedColumns(
            self.names, linalg.side_by_side(list(self.every.values()), weights, nodes)
        )


@dataclass(frozen=True, eq=False)
class _Moments:
    """Sums over some labelled rows `x` with the targets `y`."""

    count: int
    x: Array
    y: Array
    xx: Array
    xy: Array

    def plus(self, other: _Moments, sign: int = 1) -> _Moments:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _Moments(*(own + sign * more for own, more in pairs))

    def centred(self, span: slice) -> tuple[Array, Array, Array]:
        """The mean row, and the two products about the means."""
        mean = self.x[span] / max(self.count, 1)
        gram = self.xx[span, span] - np.outer(mean, self.x[span])
        return mean, gram, self.xy[span] - np.outer(mean, self.y)


def _moments(joined: JoinedParts, centre: Array, nodes: Array, targets: Array) -> _Moments:
    total = None
    for block in linalg.row_blocks(len(nodes), joined.width):
        x, y = joined[nodes[block]] - centre, targets[block].astype(np.float32)
        sums = (x.sum(axis=0), y.sum(axis=0), x.T @ x, x.T @ y)
        more = _Moments(len(x), *(array.astype(np.float64) for array in sums))
        total = more if total is None else total.plus(more)
    assert total is not None
    return total


def _solved(gram: Array, cross: Array) -> Array:
    """For a positive definite `gram`. Unlike SciPy's factoring, NumPy's lets other threads run."""
    return cho_solve((np.linalg.cholesky(gram).T, False), cross, check_finite=False)


def _penalty(all_rows: _Moments, span: slice, x: Array, y: Array) -> float:
    """The posterior mean of the penalty, by how well its leave-one-out scores, which have a closed
    form, correlate with these rows' targets. Their size changes no decision, so it does not count.

    Taking the best penalty would, with few labels, take the luckiest.
    """
    mean, gram, cross = all_rows.centred(span)
    sizes, axes = linalg.eigenpairs(gram, len(gram), single=True)
    rows = linalg.times(x[:, span] - mean.astype(np.float32), axes)
    along, count = axes.T @ cross.astype(np.float32), all_rows.count
    squares, targets = np.square(rows), y - all_rows.y / count

    def correlation(penalty: float) -> float:
        inverse = (1 / (sizes + penalty)).astype(np.float32)[:, None]
        leverage = squares @ inverse + 1 / count
        left_out = (rows @ (along * inverse) - leverage * targets) / (1 - leverage).clip(min=1e-4)
        left_out += targets / (count - 1)  # the others' mean target leans away from a row's own
        lengths = np.linalg.norm(left_out) * np.linalg.norm(targets)
        return float(np.vdot(left_out, targets) / (lengths + 1e-30))

    penalties = (PENALTIES * sizes.sum() / count).clip(min=1e-5 * sizes.max() + 1e-9)
    correlations = np.array(threads.each(correlation, penalties)).clip(0, 0.999)
    log_likelihood = -len(y) * max(y.shape[1] - 1, 1) / 4 * np.log1p(-np.square(correlations))
    return PENALTY_FACTOR * float(np.exp(special.softmax(log_likelihood) @ np.log(penalties)))


def fit_ridges(
    joined: JoinedParts, nodes: Array, targets: Array, folds: Array, count: int
) -> list[dict[str, Ridge]]:
    """A ridge for all parts together, and one for each: without each of the first `count` folds,
    and then with all. The labelled `nodes` must be in random order.
    """
    sample = joined[nodes[:SAMPLE_ROWS]]
    centre = sample.mean(axis=0)  # sums about a near centre lose little to rounding
    sample -= centre

    def of_fold(fold: int) -> _Moments:
        return _moments(joined, centre, nodes[folds == fold], targets[folds == fold])

    by_fold = threads.each(of_fold, range(folds.max() + 1))
    all_rows = by_fold[0]
    for more in by_fold[1:]:
        all_rows = all_rows.plus(more)
    spans = {ALL_PARTS: slice(0, joined.width), **joined.spans}
    penalties = [_penalty(all_rows, span, sample, targets[:SAMPLE_ROWS]) for span in spans.values()]

    def ridge(rows: _Moments, span: slice, penalty: float) -> Ridge:
        mean, gram, cross = rows.centred(span)
        gram[np.diag_indices_from(gram)] += penalty
        weights = _solved(gram, cross)
        bias = -(mean + centre[span]) @ weights
        return Ridge(span.start, weights.astype(np.float32), bias.astype(np.float32))

    def without(hidden: _Moments | None) -> dict[str, Ridge]:
        rows = all_rows if hidden is None else all_rows.plus(hidden, -1)
        pairs = zip(spans.items(), penalties, strict=True)
        return {name: ridge(rows, span, penalty) for (name, span), penalty in pairs}

    return threads.each(without, [*by_fold[:count], None])


def self_trained(
    joined: JoinedParts, teachers: Sequence[Ridge], rng: np.random.Generator
) -> list[Ridge]:
    """For each teacher, a strongly penalised ridge that is fitted to its pseudo-labels on a sample
    of all nodes. A few labels then point to the middle of a cluster, and not to their own place in
    it."""
    count = joined.num_nodes
    rows = joined[np.sort(rng.choice(count, min(count, SAMPLE_ROWS), replace=False))]
    scores = [teacher(rows) for teacher in teachers]
    pseudo_labels = np.hstack([special.softmax(6 * s / (s.std() + 1e-9), axis=1) for s in scores])
    mean = rows.mean(axis=0)
    rows -= mean
    gram = linalg.inner(rows, rows)
    gram[np.diag_indices_from(gram)] += 15 * np.trace(gram) / len(rows) + 1e-9
    weights = _solved(gram, linalg.inner(rows, pseudo_labels - pseudo_labels.mean(axis=0)))
    each = (checks.clean(own, np.float32) for own in np.hsplit(weights, len(teachers)))
    return [Ridge(0, own, -mean @ own) for own in each]
