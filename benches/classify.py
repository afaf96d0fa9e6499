"""`NodeClassifier` beside simple baselines, and its time against `embed`."""

from __future__ import annotations

from typing import Any

import numpy as np

from benches import probe, quality, quoted, suite
from benches.harness import Bench, Result, number
from benches.peers import embedders
from benches.worker import memory_mb, reset_peak, timed

#: These have only their public splits' training labels.
PUBLIC = ("cora", "citeseer", "pubmed-public")
PUBLISHED = ("amazon-computers", "coauthor-physics")
BASELINES = {"embed": "`embed`", "raw": "Raw features", "propagation": "Label propagation"}


def load(name: str) -> tuple[Any, Any, Any, list[tuple[Any, Any]]]:
    """The graph, features, labels, and for each run the nodes with labels and those to test."""
    g, x, y, splits = quality.load(name) if name in PUBLIC else suite.load(name, name in PUBLISHED)
    runs = [(train if name in PUBLIC else np.r_[train, val], test) for train, val, test in splits]
    return g, x, y, (runs * 3)[: max(len(runs), 3)]


def labels_of(y: Any, nodes: Any) -> Any:
    known = np.full_like(y, False if y.ndim == 2 else -1)
    known[nodes] = y[nodes]
    return known


def _calibration_error(confidence: Any, is_right: Any) -> float:
    """The expected one, over 15 bins."""
    bins = (confidence * 15).astype(int).clip(max=14)
    return float(np.abs(np.bincount(bins, is_right - confidence)).sum() / len(bins))


def _raw(x: Any) -> Any:
    """At most 1,024 principal components: an exact ridge on more takes minutes."""
    from sklearn.decomposition import PCA

    x = embedders.raw(x)
    reduce = PCA(1024, svd_solver="randomized", iterated_power=1, random_state=0)
    return reduce.fit_transform(x) if min(x.shape) > 1024 else x


def score(classes: Any, values: Any, y: Any, test: Any, by_auc: bool) -> float:
    """`values` has a row for each node, and a column for each of the `classes`."""
    outputs = np.zeros((len(test), y.shape[1] if y.ndim == 2 else y.max() + 1))
    outputs[:, classes] = values[test]
    return probe.score(outputs, y[test], by_auc)


def scores(graph: str) -> Result:
    """Run r has seed r. The probes choose their strength on a fifth of the labels."""
    import graphgait as gg
    from graphgait.evaluation.classifier import label_propagation

    g, x, y, runs = load(graph)
    by_auc, found = graph in ("tolokers", "minesweeper"), []
    rows = {"embed": gg.embed(g, x, seed=0)} | ({} if x is None else {"raw": _raw(x)})

    for seed, (given, test) in enumerate(runs):
        model = gg.NodeClassifier(seed=seed).fit(g, x, y=labels_of(y, given))
        probabilities, predicted = model.predict_proba(), model.predict()[test]
        run = {"ours": score(model.classes_, probabilities, y, test, by_auc)}
        run["propagation"] = score(*label_propagation(g, labels_of(y, given)), y, test, by_auc)
        val, train = np.split(np.random.default_rng(seed).permutation(given), [len(given) // 5])
        for name, z in rows.items():
            run[name] = probe.held_out_score(z, y, (train, val, test), by_auc, refit=True)
        if y.ndim == 2:  # the estimate is of `predict`, which is not told how many labels there are
            real = 2 * (predicted & y[test]).sum() / (predicted.sum() + y[test].sum())
            run["off"] = model.estimate_["micro_f1"] - real
            run["error"] = _calibration_error(probabilities[test].ravel(), y[test].ravel())
        else:
            run["off"] = model.estimate_["roc_auc" if by_auc else "accuracy"] - run["ours"]
            run["error"] = _calibration_error(probabilities[test].max(axis=1), predicted == y[test])
        found.append(run)
    means = {name: 100 * float(np.mean([run[name] for run in found])) for name in found[0]}
    return means | {
        "spread": 100 * float(np.std([run["ours"] for run in found])),
        "labels": len(given),
    }


def large(n: int) -> Result:
    """The peaks are those of the whole process. 1% of the nodes have labels."""
    import graphgait as gg

    g, x, y = gg.synthetic.planted_partition(n, 10 * n)
    known, model = labels_of(y, np.arange(n // 100)), gg.NodeClassifier()
    reset_peak()
    found = {"embed": [timed(lambda: gg.embed(g, x))[0], memory_mb(), None]}
    reset_peak()
    seconds, predicted = timed(lambda: model.fit(g, x, y=known).predict())
    return found | {"classify": [seconds, memory_mb(), 100 * float(np.mean(predicted == y))]}


def run(bench: Bench) -> None:
    graphs = [*PUBLIC, *(name for half in suite.HALVES.values() for name in half)]
    graphs = graphs[:1] if bench.quick else graphs
    results = bench.run("classify:scores", [{"graph": graph} for graph in graphs])
    rows = [
        [
            graph,
            f"{r['labels']:,}",
            f"{r['ours']:.1f} ± {r['spread']:.1f}",
            *(f"{r[name]:.1f}" if name in r else "-" for name in BASELINES),
            quoted.CLASSES.get(graph, "-"),
            f"{r['off']:+.1f}",
            f"{r['error'] / 100:.3f}",
        ]
        for graph, r in zip(graphs, results, strict=True)
        if r
    ]
    header = ["Graph", "Labels", "`classify`", *BASELINES.values(), "Published"]
    bench.table("classify", [*header, "Estimate off by", "Calibration error"], rows)

    (r,) = bench.run("classify:large", [{"n": 20_000 if bench.quick else 10**6}])
    rows = [[f"`{name}`", *map(number, r[name])] for name in ("embed", "classify") if r]
    bench.table("classify-million", ["Model", "Time, s", "Peak, MB", "Accuracy"], rows)
