"""Node classification by a linear probe."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from graphgait._core import checks, threads
from graphgait._core.checks import Array, Matrix
from graphgait.evaluation.scores import Scores, collect
from graphgait.evaluation.splits import Split, chosen_splits
from graphgait.inputs import labelled_rows

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression

#: The probe's inverse regularisation strengths, for rows of unit mean square norm.
PROBE_CS = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)


def _scaled(z: Any) -> Matrix:
    """Centred if dense, and scaled as a whole, so that one range of strengths fits all."""
    z = checks.matrix("z", z, np.float32)
    if not np.isfinite(z.data if checks.is_sparse(z) else z).all():
        raise ValueError("the embeddings hold NaN or infinity")
    if not checks.is_sparse(z):
        z = z - z.mean(axis=0, dtype=np.float64).astype(np.float32)
    values = (z.data if checks.is_sparse(z) else z).ravel()
    size = np.sqrt(np.einsum("i,i", values, values, dtype=np.float64) / z.shape[0])
    return z / np.float32(size or 1)


def _logistic() -> LogisticRegression:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(solver="lbfgs", max_iter=300, warm_start=True)


def _refit(model: LogisticRegression, c: float, z: Matrix, y: Array) -> LogisticRegression:
    return model.set_params(alpha=1 / c).fit(z, y)


class _Probe:
    """Logistic regression, for each class apart if nodes have several. Refits start warm."""

    def __init__(self, y: Array) -> None:
        self.y = y
        self.models = [_logistic() for _ in range(y.shape[1] if y.ndim == 2 else 1)]

    def predict(self, z: Matrix, train: Array, c: float, nodes: Array) -> Array:
        known, unknown = z[train], z[nodes]
        if self.y.ndim == 1:
            if len(classes := np.unique(self.y[train])) == 1:
                return np.full(len(nodes), classes[0])
            return _refit(self.models[0], c, known, self.y[train]).predict(unknown)
        scores = np.empty((len(nodes), len(self.models)))
        for column, (model, has) in enumerate(zip(self.models, self.y[train].T, strict=True)):
            if has.all() or not has.any():
                scores[:, column] = np.inf if has[0] else -np.inf
            else:
                scores[:, column] = _refit(model, c, known, has).decision_function(unknown)
        return best_classes(scores, self.y[nodes])


def best_classes(scores: Array, truth: Array) -> Array:
    """Each row's best class; where nodes have several, as many of its best as it truly has."""
    if truth.ndim == 1:
        return scores.argmax(axis=1)
    ranks = (-scores).argsort(axis=1, kind="stable").argsort(axis=1)
    return ranks < truth.sum(axis=1, keepdims=True)


def class_metrics(truth: Array, predicted: Array) -> dict[str, float]:
    """Accuracy, micro-F1 and macro-F1."""
    from sklearn import metrics

    scores = {"accuracy": metrics.accuracy_score(truth, predicted)}
    for average in ("micro", "macro"):
        scores[f"{average}_f1"] = metrics.f1_score(
            truth, predicted, average=average, zero_division=0
        )
    return scores


def majority_accuracy(y: Array, split: Split) -> float:
    """The accuracy of always naming the commonest training class."""
    classes, sizes = np.unique(y[split.train], return_counts=True)
    return float(np.mean(y[split.test] == classes[sizes.argmax()]))


def rarer_class(y: Array) -> int | None:
    """The rarer of exactly two classes."""
    classes, sizes = np.unique(y[y >= 0], return_counts=True)
    return int(classes[::-1][sizes[::-1].argmin()]) if y.ndim == 1 and len(classes) == 2 else None


def _best_strength(on_val: Sequence[float]) -> float:
    """Of tied strengths the middle one: those at the ends are the nearest to failing."""
    best = [c for c, score in zip(PROBE_CS, on_val, strict=True) if score == max(on_val)]
    return best[len(best) // 2]


def _ranking_scores(z: Matrix, y: Array, split: Split, inner: Split) -> dict[str, float]:
    """For two classes: how well the rarer is ranked first, which accuracy does not tell."""
    from sklearn import metrics

    is_rare, model = y == rarer_class(y), _logistic()

    def ranked(train: Array, nodes: Array, c: float, metric: Any) -> float:
        if not (np.ptp(1 * is_rare[train]) and np.ptp(1 * is_rare[nodes])):
            return np.nan
        scores = _refit(model, c, z[train], is_rare[train]).decision_function(z[nodes])
        return metric(is_rare[nodes], scores)

    on_val = [ranked(inner.train, inner.val, c, metrics.roc_auc_score) for c in PROBE_CS]
    c = _best_strength(np.nan_to_num(on_val).tolist())
    return {
        "roc_auc": ranked(split.train, split.test, c, metrics.roc_auc_score),
        "average_precision": ranked(split.train, split.test, c, metrics.average_precision_score),
    }


def _score_split(z: Matrix, y: Array, split: Split) -> dict[str, float]:
    from sklearn import metrics

    def f1(nodes: Array, predicted: Array, average: str) -> float:
        return metrics.f1_score(y[nodes], predicted, average=average, zero_division=0)

    inner = split
    if not len(split.val):
        shuffled = np.random.default_rng(0).permutation(split.train)
        val, train = np.split(shuffled, [max(len(shuffled) // 5, 1)])
        inner = Split(train, val, split.test)
    probe = _Probe(y)
    on_val = [f1(inner.val, probe.predict(z, inner.train, c, inner.val), "micro") for c in PROBE_CS]
    predicted = _Probe(y).predict(z, split.train, _best_strength(on_val), split.test)
    scores = class_metrics(y[split.test], predicted) | {"validation_micro_f1": max(on_val)}
    if y.ndim == 1:
        scores["majority_accuracy"] = majority_accuracy(y, split)
    if rarer_class(y) is not None:
        scores |= _ranking_scores(z, y, split, inner)
    return scores


def node_classification(
    z: Any,
    y: Any,
    splits: Split | Sequence[Split] | None = None,
    *,
    ids: Any = None,
    train: float = 0.8,
    val: float = 0.0,
    runs: int = 10,
    seed: int | None = 0,
) -> Scores:
    """Scores a logistic regression whose regularisation is chosen on validation nodes.

    The metrics are accuracy, micro-F1 and macro-F1; the accuracy of always naming the commonest
    training class; and for two classes, ROC AUC and the rarer one's average precision.

    Args:
        z: A row for each node, as a matrix or a data frame.
        y: Class numbers, negative for a node without a label; names; or a boolean matrix if nodes
            have several labels. A node is then given as many of its best classes as it truly has.
            A series or a frame that has ids is joined by id.
        splits: One `Split` or several. By default `runs` random ones.
        ids: The graph whose nodes the rows of `z` are, or their ids.
        train, val, runs, seed: As for `random_splits`.

    Example:
        >>> y = np.arange(30) % 3
        >>> gg.evaluation.node_classification(np.eye(3)[y], y, runs=2).mean("accuracy")
        1.0
    """
    from sklearn.exceptions import ConvergenceWarning

    rows, labels = labelled_rows(z, y, ids)
    z, y = _scaled(rows), labels.y
    checked, protocol = chosen_splits(y, splits, train, val, runs, seed)
    protocol += ", logistic regression tuned on "
    protocol += "the validation nodes" if len(checked[0].val) else "a fifth of the training nodes"
    protocol += ", true number of labels given" if y.ndim == 2 else ""
    # BLAS threads would spin on a shared machine, and the weakest strengths need not converge.
    with warnings.catch_warnings(), threads.using(None):
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return collect(protocol, threads.each(partial(_score_split, z, y), checked))
