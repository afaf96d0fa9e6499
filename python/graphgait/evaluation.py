"""Scores for embeddings: node classification and link prediction. Each carries its protocol."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from graphgait import _checks, _extras
from graphgait._checks import Array, Matrix
from graphgait.graph import Graph, GraphLike, as_graph

with _extras.needs("train"):
    from sklearn import metrics
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

#: The probe's inverse regularisation strengths, for rows of unit mean square norm.
PROBE_CS = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)


class Split(NamedTuple):
    """Node numbers. Without validation nodes, a fifth of the training nodes stand in for them."""

    train: Array
    val: Array
    test: Array


@dataclass(frozen=True)
class Scores:
    """Each metric's value in each run, and how they were obtained."""

    protocol: str
    runs: dict[str, list[float]]

    def mean(self, metric: str) -> float:
        return float(np.mean(self.runs[metric]))

    def std(self, metric: str) -> float:
        return float(np.std(self.runs[metric]))

    def __str__(self) -> str:
        lines = [
            f"{name}: {self.mean(name):.4f}"
            + (f" +/- {self.std(name):.4f}" if len(runs) > 1 else "")
            for name, runs in self.runs.items()
        ]
        return "\n".join([*lines, f"protocol: {self.protocol}"])


def _collect(protocol: str, runs: Sequence[dict[str, float]]) -> Scores:
    return Scores(protocol, {name: [float(run[name]) for run in runs] for name in runs[0]})


def labelled(y: Array) -> Array:
    """Whether each node has a label."""
    return np.asarray(y.any(axis=1) if y.ndim == 2 else y >= 0)


def _as_labels(y: Any) -> Array:
    y = y.toarray() if _checks.is_sparse(y) else _checks.to_numpy(y)
    if y.ndim == 2 and y.shape[1] > 1:
        return y != 0
    if y.dtype.kind in "iuf":
        return _checks.integers("y", np.nan_to_num(y.reshape(-1), nan=-1))
    return np.unique(y.reshape(-1), return_inverse=True)[1]


def random_splits(
    y: Any, train: float = 0.8, val: float = 0.0, runs: int = 10, seed: int | None = 0
) -> list[Split]:
    """Splits of the labelled nodes; what is not for training or validation is for testing."""
    nodes = np.flatnonzero(labelled(_as_labels(y)))
    shares = np.cumsum([_checks.real("train", train, most=1), _checks.real("val", val, most=1)])
    rng, cuts = np.random.default_rng(seed), np.round(shares * len(nodes)).astype(int)
    return [
        Split(*np.split(rng.permutation(nodes), cuts)) for _ in range(_checks.count("runs", runs))
    ]


def _scaled(z: Any) -> Matrix:
    """Centred if dense, and scaled as a whole, so that one range of strengths fits all."""
    z = _checks.matrix("z", z, np.float32)
    if not np.isfinite(z.data if _checks.is_sparse(z) else z).all():
        raise ValueError("the embeddings hold NaN or infinity")
    if not _checks.is_sparse(z):
        z = z - z.mean(axis=0, dtype=np.float64).astype(np.float32)
    values = (z.data if _checks.is_sparse(z) else z).ravel()
    size = np.sqrt(np.einsum("i,i", values, values, dtype=np.float64) / z.shape[0])
    return z / np.float32(size or 1)


class _Probe:
    """Logistic regression, for each class apart if nodes have several. Refits start warm."""

    def __init__(self, y: Array) -> None:
        self.y = y
        self.models = [
            LogisticRegression(max_iter=300, warm_start=True)
            for _ in range(y.shape[1] if y.ndim == 2 else 1)
        ]

    def predict(self, z: Matrix, train: Array, c: float, nodes: Array) -> Array:
        known, unknown = z[train], z[nodes]
        if self.y.ndim == 1:
            if len(classes := np.unique(self.y[train])) == 1:
                return np.full(len(nodes), classes[0])
            return self.models[0].set_params(C=c).fit(known, self.y[train]).predict(unknown)
        scores = np.empty((len(nodes), len(self.models)))
        for column, (model, has) in enumerate(zip(self.models, self.y[train].T, strict=True)):
            if has.all() or not has.any():
                scores[:, column] = np.inf if has[0] else -np.inf
            else:
                scores[:, column] = model.set_params(C=c).fit(known, has).decision_function(unknown)
        ranks = (-scores).argsort(axis=1, kind="stable").argsort(axis=1)
        return ranks < self.y[nodes].sum(axis=1, keepdims=True)


def _score_split(z: Matrix, y: Array, split: Split) -> dict[str, float]:
    def f1(nodes: Array, predicted: Array, average: str) -> float:
        return metrics.f1_score(y[nodes], predicted, average=average, zero_division=0)

    fit, val = split.train, split.val
    if not len(val):
        val, fit = np.split(np.random.default_rng(0).permutation(fit), [max(len(fit) // 5, 1)])
    probe = _Probe(y)
    on_val = [f1(val, probe.predict(z, fit, c, val), "micro") for c in PROBE_CS]
    best = [c for c, score in zip(PROBE_CS, on_val, strict=True) if score == max(on_val)]
    # Of tied strengths the middle one: those at the ends are the nearest to failing.
    predicted = _Probe(y).predict(z, split.train, best[len(best) // 2], split.test)
    return {
        "accuracy": metrics.accuracy_score(y[split.test], predicted),
        "micro_f1": f1(split.test, predicted, "micro"),
        "macro_f1": f1(split.test, predicted, "macro"),
        "validation_micro_f1": max(on_val),
    }


def _checked_split(split: Sequence[Any], known: Array) -> Split:
    parts = []
    for name, given in zip(Split._fields, split, strict=True):
        nodes = _checks.to_numpy([] if given is None else given)
        nodes = _checks.integers(name, np.flatnonzero(nodes) if nodes.dtype == bool else nodes)
        if len(nodes) and not 0 <= nodes.min() <= nodes.max() < len(known):
            raise ValueError(f"{name} holds a number that is not a node's")
        parts.append(nodes[known[nodes]])
    if len(parts[0]) < 2 or not len(parts[2]):
        raise ValueError("a split needs at least two labelled training nodes and one test node")
    if len(np.unique(np.concatenate(parts))) < sum(map(len, parts)):
        raise ValueError("a node appears twice in the split, so test labels could leak")
    return Split(*parts)


def node_classification(
    z: Any,
    y: Any,
    splits: Split | Sequence[Split] | None = None,
    *,
    train: float = 0.8,
    val: float = 0.0,
    runs: int = 10,
    seed: int | None = 0,
) -> Scores:
    """Scores a logistic regression whose regularisation is chosen on validation nodes.

    `y` holds class numbers, negative for a node without a label, or a boolean matrix if nodes
    have several. As is usual then, a node is given as many of its best classes as it truly has.
    Without `splits`, `runs` random ones are drawn with the shares `train` and `val`.
    """
    z, y = _scaled(z), _as_labels(y)
    if z.shape[0] != len(y):
        raise ValueError(f"there are {z.shape[0]} embeddings but {len(y)} labels")
    if splits is None:
        splits = random_splits(y, train, val, runs, seed)
        protocol = f"{runs} random {train:.0%}/{val:.0%}/{1 - train - val:.0%} split(s)"
    else:
        splits = [splits] if isinstance(splits, Split) else splits
        protocol = f"{len(splits)} given split(s)"
    checked = [_checked_split(split, labelled(y)) for split in splits]
    protocol += ", logistic regression tuned on "
    protocol += "the validation nodes" if len(checked[0].val) else "a fifth of the training nodes"
    protocol += ", true number of labels given" if y.ndim == 2 else ""
    # The products are too small for threads, and the weakest strengths need not converge.
    with (
        warnings.catch_warnings(),
        threadpool_limits(1 if len(checked[0].train) < 50_000 else None),
    ):
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return _collect(protocol, [_score_split(z, y, split) for split in checked])


class LinkSplit(NamedTuple):
    """A graph without some of its edges, those edges, and as many pairs that never were edges."""

    graph: Graph
    positives: Array
    negatives: Array


def split_links(g: GraphLike, share: float = 0.1, seed: int | None = 0) -> LinkSplit:
    """Holds out undirected pairs, so that no test edge stays in the graph in either direction."""
    graph, rng = as_graph(g).to_undirected(), np.random.default_rng(seed)
    n, (src, dst) = graph.num_nodes, graph.arcs()
    pairs = np.flatnonzero(src < dst)
    count = round(_checks.real("share", share, most=1) * len(pairs))
    free = n * (n - 1) // 2 - len(pairs)
    if not 0 < count <= free:
        raise ValueError(f"cannot hold out {count} of {len(pairs)} edges against {free} non-edges")
    held = rng.choice(pairs, count, replace=False)
    kept = src <= dst
    kept[held] = False
    weights = None if graph.weights is None else graph.weights[kept]
    rest = Graph(Graph.from_edges(src[kept], dst[kept], weights, False, n)._csr, graph._ids)

    # Pairs i < j are numbered row by row; the r-th non-edge is r plus the edges before it.
    firsts = np.concatenate([[0], np.arange(n - 1, 0, -1).cumsum()])
    edges = firsts[src[pairs]] + dst[pairs] - src[pairs] - 1
    ranks = rng.choice(free, count, replace=False)
    numbers = ranks + np.searchsorted(edges - np.arange(len(edges)), ranks, side="right")
    rows = np.searchsorted(firsts, numbers, side="right") - 1
    negatives = np.column_stack([rows, numbers - firsts[rows] + rows + 1])
    return LinkSplit(rest, np.column_stack([src[held], dst[held]]), negatives)


def score_links(z: Any, split: LinkSplit) -> dict[str, float]:
    """AUC, and the share of held-out edges in the better half of all pairs, by inner product."""
    z = _checks.matrix("z", z, np.float32)
    pairs = np.concatenate([split.positives, split.negatives])
    scores = np.asarray((z[pairs[:, 0]] * z[pairs[:, 1]]).sum(axis=1))
    count = len(split.positives)
    is_edge, bar = np.arange(len(pairs)) < count, np.sort(scores)[-count]
    above, tied = scores > bar, scores == bar  # ties share the places that are left
    found = is_edge[above].sum() + is_edge[tied].mean() * (count - above.sum())
    return {
        "auc": float(metrics.roc_auc_score(is_edge, scores)),
        "recall_at_50": float(found / count),
    }


def link_prediction(
    embed: Callable[[Graph], Any],
    g: GraphLike,
    *,
    share: float = 0.1,
    runs: int = 1,
    seed: int | None = 0,
) -> Scores:
    """Holds out edges, calls `embed` on the rest of the graph, and scores the held-out pairs.

    It takes a function because embeddings of the whole graph have already seen the test edges.
    """
    seeds = np.random.default_rng(seed).integers(2**63, size=_checks.count("runs", runs))
    splits = (split_links(g, share, int(seed)) for seed in seeds)
    protocol = f"{runs} run(s), {share:.0%} of undirected edges held out against as many non-edges"
    return _collect(protocol, [score_links(embed(split.graph), split) for split in splits])
