"""`NodeRegressor` beside the simple methods that a user would try first."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgait._core import threads
from graphgait._core.checks import Array
from graphgait.embed_function import embed
from graphgait.evaluation.classifier import with_neighbours_means
from graphgait.evaluation.scores import Scores, compared
from graphgait.evaluation.splits import Split, chosen_splits
from graphgait.graph import GraphLike
from graphgait.inputs import graph_with_numbers
from graphgait.tasks.nodes.regressor import NodeRegressor


def _metrics(truth: Array, predicted: Array) -> dict[str, float]:
    from sklearn import metrics

    return {
        "r2": metrics.r2_score(truth, predicted),
        "mae": float(np.abs(truth - predicted).mean()),
    }


def score_regressor(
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
    """Scores `NodeRegressor` by `r2`, `mae` and the `coverage` of its 90% intervals.

    The `baselines` are the "mean", a ridge regression on "embed", and with features "boosted trees"
    on those and their neighbours' means. Each learns from a split's training and validation nodes.

    Args:
        g, x, y: As for `NodeRegressor.fit`.
        splits, train, val, runs, seed, num_threads: As for `score_classifier`.

    Example:
        >>> g, x, y = gg.synthetic.planted_partition(200, 1500, classes=2, homophily=0.95)
        >>> gg.evaluation.score_regressor(g, x, y=1.5 * y, runs=1).mean("r2") > 0.5
        True
    """
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.linear_model import RidgeCV

    graph, table, y = graph_with_numbers(g, x, y)
    chosen, protocol = chosen_splits(np.where(np.isnan(y), -1, 0), splits, train, val, runs, seed)
    own, baselines = [], dict[str, list[dict[str, float]]]()
    with threads.using(num_threads):
        methods = {"embed": (RidgeCV(np.logspace(-2, 3, 11)), embed(graph, table, seed=seed))}
        if (columns := with_neighbours_means(graph, table)) is not None:
            methods["boosted trees"] = HistGradientBoostingRegressor(random_state=0), columns
        for split in chosen:
            given, test = np.concatenate(split[:2]), split.test
            known = np.where(np.bincount(given, minlength=len(y)) > 0, y, np.nan)
            model = NodeRegressor(seed=seed).fit(graph, table, y=known)
            low, high = model.predict_interval(0.9)
            coverage = float(np.mean(((low <= y) & (y <= high))[test]))
            own.append(_metrics(y[test], model.predict()[test]) | {"coverage": coverage})
            found = {"mean": np.full(len(test), y[given].mean())}
            for name, (method, rows) in methods.items():
                found[name] = method.fit(rows[given], y[given]).predict(rows[test])
            for name, predicted in found.items():
                baselines.setdefault(name, []).append(_metrics(y[test], predicted))
    return compared(
        protocol + ", training and validation numbers given to every method", own, baselines
    )
