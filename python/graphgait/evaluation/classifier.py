"""`NodeClassifier` beside the simple methods that a user would try first."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgait._core import threads
from graphgait._core.checks import Array
from graphgait.data.labels import Labels, as_labels
from graphgait.data.table import Table
from graphgait.data.targets import as_targets
from graphgait.embed_function import embed
from graphgait.evaluation import classes
from graphgait.evaluation.scores import Scores, compared
from graphgait.evaluation.splits import Split, chosen_splits
from graphgait.features.nodes.weights import prepared_inputs
from graphgait.features.preparation import Preparation, is_informative
from graphgait.graph import Graph, GraphLike
from graphgait.graph.adjacency import Adjacency, Weighting, propagate
from graphgait.inputs import labelled_graph
from graphgait.tasks.nodes.classifier import NodeClassifier


def label_propagation(g: Graph, known: Any) -> tuple[Array, Array]:
    """The classes, and each node's share of each after 30 steps with α = 0.9 (Zhou et al. 2003)."""
    y = as_targets(as_labels(known, g.nodes))
    seeds = np.zeros((g.num_nodes, len(y.classes)), np.float32)
    seeds[y.nodes] = y.matrix
    step = Adjacency(g.to_undirected(), Weighting(), loops=False)
    diffused = propagate(step, seeds, [0.9**hops for hops in range(31)])
    diffused += np.float32(1e-20) * y.matrix.mean(axis=0)  # the commonest class, where none arrives
    return y.classes, diffused / diffused.sum(axis=1, keepdims=True)


def with_neighbours_means(g: Graph, table: Table | None) -> Array | None:
    """The features and their means over the neighbours; of over 128 columns, 64 principal
    components."""
    if table is None or not is_informative(table):
        return None
    preparation = Preparation.fit(table, None, np.random.default_rng(0))
    if preparation.width > 128:
        preparation = Preparation.fit(table, 64, np.random.default_rng(0))
    x = preparation.transform(table)
    return np.hstack([x, Adjacency(g.to_undirected(), Weighting(), loops=False, mean=True)(x)])


def boosted_trees(columns: Array, y: Array, given: Array) -> tuple[Array, Array]:
    """The classes, and each node's probabilities by scikit-learn's defaults."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    trees = HistGradientBoostingClassifier(early_stopping=False, random_state=0)
    probabilities = trees.fit(columns[given], y[given]).predict_proba(columns)
    return trees.classes_, probabilities


def _scores(names: Array, probabilities: Array, y: Array, split: Split) -> dict[str, float]:
    from sklearn import metrics

    truth, probabilities = y[split.test], probabilities[split.test]
    best = classes.best_classes(probabilities, truth)
    scores = classes.class_metrics(truth, best if y.ndim == 2 else names[best])
    if y.ndim == 1:
        scores["majority_accuracy"] = classes.majority_accuracy(y, split)
    if (rare := classes.rarer_class(y)) is not None:
        is_rare, own = truth == rare, probabilities[:, names.tolist().index(rare)]
        has_both = 0 < is_rare.mean() < 1
        scores["roc_auc"] = metrics.roc_auc_score(is_rare, own) if has_both else np.nan
        scores["average_precision"] = (
            metrics.average_precision_score(is_rare, own) if has_both else np.nan
        )
    return scores


def score_classifier(
    g: GraphLike,
    x: Any = None,
    *,
    y: Any,
    splits: Split | Sequence[Split] | None = None,
    train: float = 0.8,
    val: float = 0.0,
    runs: int = 3,
    seed: int | None = 0,
    num_threads: int | None = None,
) -> Scores:
    """Scores `NodeClassifier`, with label propagation, boosted trees, and probes on `embed` and on
    the raw features as `baselines`. Each learns from a split's training and validation labels
    together.

    Args:
        g, x, y: As for `NodeClassifier.fit`.
        splits, train, val, runs, seed: As for `node_classification`.
        num_threads: By default all available cores.

    Example:
        >>> g, x, y = gg.synthetic.planted_partition(200, 1500, classes=2, homophily=0.95)
        >>> list(gg.evaluation.score_classifier(g, x, y=y, runs=1).baselines)
        ['label propagation', 'boosted trees', 'embed', 'raw features']
    """
    graph, table, (y, names, _) = labelled_graph(g, x, y)
    chosen, protocol = chosen_splits(y, splits, train, val, runs, seed)
    chosen = [Split(np.concatenate(split[:2]), split.val[:0], split.test) for split in chosen]
    own, propagated, boosted = [], [], []
    with threads.using(num_threads), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        columns = with_neighbours_means(graph, table) if y.ndim == 1 and len(names) <= 20 else None
        for split in chosen:
            known = np.full_like(y, False if y.ndim == 2 else -1)
            known[split.train] = y[split.train]
            labels = Labels(known, np.arange(len(names)))
            model = NodeClassifier(seed=seed).fit(graph, table, y=labels)
            own.append(_scores(model.classes_, model.predict_proba(), y, split))
            propagated.append(_scores(*label_propagation(graph, labels), y, split))
            if columns is not None:
                boosted.append(_scores(*boosted_trees(columns, y, split.train), y, split))
        rows = {"embed": embed(graph, table, seed=seed)}
        inputs, _ = prepared_inputs(graph, table, 512, np.random.default_rng(0))
        rows |= {} if inputs.x is None else {"raw features": inputs.x}
    protocol += ", training and validation labels given to every method"
    protocol += ", true number of labels given" if y.ndim == 2 else ""
    scores = compared(
        protocol,
        own,
        {"label propagation": propagated} | ({"boosted trees": boosted} if boosted else {}),
    )
    scores.baselines.update(
        {name: classes.node_classification(z, y, chosen) for name, z in rows.items()}
    )
    return scores
