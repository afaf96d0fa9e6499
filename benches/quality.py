"""One cell of the quality tables: a method on a dataset, over several runs."""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from benches import inputs, suite
from benches.harness import Bench, Result, number
from benches.suite import ENCODERS
from benches.worker import memory_mb, reset_peak, timed

#: Folders of plain files: the edges, the features and the labels.
_FILES = {
    "gralsp-cora": ("edges", "features.npz", "node2label"),
    "gralsp-citeseer": ("edges.txt", "features.npz", "labels.txt"),
    "blogcatalog": ("edges.txt", None, "labels.txt"),
    "pubmed": ("edges.txt", None, "labels.txt"),
    "facebook": ("facebook_edges.csv", "facebook.json", "facebook_target.csv"),
}
_FROM_SUITE = ("amazon-computers", "coauthor-physics", "ewt-syntax")
#: Training and validation shares, where a dataset has no splits of its own. By default 80/20.
_SHARES = {
    **dict.fromkeys(_FROM_SUITE, (0.1, 0.1)),
    "cs": (0.1, 0.1),
    "pubmed": (0.1, 0.1),
    "facebook": (0.1, 0.1),
    "blogcatalog": (0.5, 0.1),
}
ESTIMATORS = (*ENCODERS, "Embedder")


@functools.lru_cache(maxsize=1)
def load(name: str) -> tuple[Any, Any, Any, list[Any]]:
    """The graph, features, labels and splits. `name/bare` and `name/constant` replace features."""
    import graphgait as gg

    name, _, variant = name.partition("/")
    splits: list[Any] = []
    if name == "triads":
        g, y = gg.synthetic.triad_graph(100)
        x = np.eye(g.num_nodes, dtype=np.float32)
    elif name == "roles":
        (g, y), x = gg.synthetic.planted_roles(), None
    elif name in _FROM_SUITE:
        g, x, y, _ = suite.load(name)
        g = g.to_undirected()
    elif name in _FILES:
        edges, features, labels = (
            f and inputs.data_folder() / "graphs" / name / f for f in _FILES[name]
        )
        g, x = (
            gg.read_features(features, gg.read_graph(edges))
            if features
            else (gg.read_graph(edges), None)
        )
        y = gg.read_labels(labels, g.ids, "page_type" if name == "facebook" else None)[0]
    elif name == "pubmed-public":
        g, x, y, published = suite.load("pubmed", published=True)
        splits = [gg.evaluation.Split(*parts) for parts in published]
    else:
        data = gg.datasets.load(name, inputs.data_folder() / "pyg")
        g, x, y, splits = data.graph, data.x, data.y, data.splits
    splits = splits or gg.evaluation.random_splits(
        y, *_SHARES.get(name, (0.8, 0.0)), runs=10, seed=1
    )
    return g, {"": x, "bare": None, "constant": np.ones((g.num_nodes, 16))}[variant], y, splits


def embed(method: str, g: Any, x: Any, seed: int, clock: Any, options: dict[str, Any]) -> Any:
    import graphgait as gg
    from benches.peers import encoders

    if method in ESTIMATORS:
        on_cpu = {"device": "cpu"} if method in ENCODERS else {}
        return getattr(gg, method)(seed=seed, **on_cpu, **options).fit_transform(g, x)
    return getattr(encoders, method)(g, x, seed, clock, **options)


@functools.cache
def warm_up() -> None:
    """Imports what torch loads on first use, for graphgait and the peers alike."""
    import graphgait as gg
    from benches.peers import encoders

    g, x, _ = gg.synthetic.planted_partition(100, 300)
    gg.MLGCL(epochs=1).fit(g, x)
    for sparse in (False, True):
        encoders.cca_ssg(g, sp.csr_array(x), 0, encoders.Clock(60), "citeseer", sparse)


def _link_scores(method: str, z: Any, links: Any) -> dict[str, float]:
    from sklearn.preprocessing import normalize

    from graphgait import evaluation

    if method == "deepwalk":  # its vectors share a mean, which isolated nodes lack
        linked = np.diff(links.graph.indptr)[:, None] > 0
        z = (z - z.mean(axis=0, where=linked)) * linked
    # GraLSP's rows have length 1. A baseline's lengths would only add noise to its ranking.
    return evaluation.score_links(z if method in ESTIMATORS else normalize(z), links)


def _class_scores(method: str, z: Any, x: Any, y: Any, split: Any) -> dict[str, float]:
    """DeepWalk's embeddings are also scored beside the features, as `with_features`."""
    from sklearn.metrics import f1_score
    from sklearn.preprocessing import normalize

    from graphgait import evaluation

    if method == "supervised":
        return {
            f"{kind}_f1": f1_score(y[split.test], z[split.test], average=kind)
            for kind in ("micro", "macro")
        }
    runs = evaluation.node_classification(z, y, split).runs
    score = {name: values[0] for name, values in runs.items()}
    if method == "deepwalk" and x is not None:
        both = sp.hstack([normalize(z), normalize(x)], format="csr")
        score["with_features"] = evaluation.node_classification(both, y, split).mean("micro_f1")
    return score


def cell(
    method: str, dataset: str, options: dict[str, Any], task: str, runs: int, cap: float
) -> Result:
    """Run r has the seed r and split r. A baseline starts no run that would pass the cap."""
    from benches.peers import encoders
    from graphgait import evaluation

    warm_up()
    g, x, y, splits = load(dataset)
    reset_peak()  # torch-geometric loads sparse features through dense copies
    clock, scores, peak = encoders.Clock(cap), [], 0.0
    for run in range(runs):
        started, split = time.perf_counter(), splits[run % len(splits)]
        links = evaluation.split_links(g, seed=run) if task == "links" else None
        if method == "supervised":
            if not len(split.val):
                val, train = np.split(split.train, [len(split.train) // 5])
                split = split._replace(train=train, val=val)
            options = options | {"y": y, "split": split}
        seconds, z = timed(
            lambda a=(links.graph if links else g, x, run, clock, options): embed(method, *a)
        )
        peak = peak or memory_mb()  # before the probe has added to it
        score = _link_scores(method, z, links) if links else _class_scores(method, z, x, y, split)
        scores.append(score | {"seconds": seconds})
        no_time = 2 * time.perf_counter() - started > clock.end and method not in ESTIMATORS
        if no_time or (method == "raw" and len(splits) == 1 and not links):
            break
    return {
        name: [float(score[name]) for score in scores] for name in scores[0] if name != "accuracy"
    } | {"cut_short": clock.cut_short, "peak_mb": peak}


#: A row of a table: its title, the method, and its options.
Method = tuple[str, str, dict[str, Any]]


def measure(
    bench: Bench,
    cells: Sequence[tuple[str, str, dict[str, Any]]],
    task: str = "classes",
    runs: int = 5,
) -> list[Result]:
    """Each cell is a method, a dataset and options. Datasets with ten splits use them all."""
    jobs = [
        {
            "method": method,
            "dataset": dataset,
            "options": options,
            "task": task,
            "runs": 1 if bench.quick else 10 if dataset == "cornell" else runs,
        }
        for method, dataset, options in cells
    ]
    return bench.run("quality:cell", jobs, cap=min(bench.cap, 10) if bench.quick else bench.cap)


def grid(
    bench: Bench, methods: Sequence[Method], datasets: Sequence[str], **how: Any
) -> dict[str, list[Result]]:
    """Each method's results on each dataset. The option `preset` is filled with the dataset."""
    cells = [
        (method, d, options | ({"preset": d} if "preset" in options else {}))
        for d in datasets
        for _, method, options in methods
    ]
    results = measure(bench, cells, **how)
    return {title: results[i :: len(methods)] for i, (title, _, _) in enumerate(methods)}


def mean(result: Result, metric: str = "micro_f1") -> float | None:
    return float(np.mean(result[metric])) if metric in result else None


def seconds(result: Result) -> float | None:
    return (
        float(np.median(result["seconds"]))
        if "seconds" in result and not result["cut_short"]
        else None
    )


def score(result: Result, metric: str = "micro_f1") -> str:
    """Mean ± standard deviation in percent, with the number of runs if it is below five."""
    if metric not in result:
        return "not measured"
    values = 100 * np.array(result[metric])
    spread = f" ± {values.std():.1f}" if len(values) > 1 else ""
    return (
        f"{values.mean():.1f}{spread}"
        + (f" [{len(values)}]" if len(values) < 5 else "")
        + " cut short" * result["cut_short"]
    )


def cost(result: Result) -> str:
    if "seconds" not in result:
        return "-"
    taken = "over " * result["cut_short"] + number(
        max(result["seconds"]) if result["cut_short"] else seconds(result)
    )
    return f"{taken} s, {result['peak_mb'] / 1000:.1f} GB"


def with_quoted(
    measured: dict[str, list[str]], quoted: Mapping[str, Sequence[float | None]]
) -> list[list[str]]:
    """Rows of scores with the paper's in italics beside them, and then those it alone has."""
    rows, left = [], dict(quoted)
    for title, scores in measured.items():
        figures = left.pop(title.strip("*"), [None] * len(scores))
        pairs = zip(scores, figures, strict=False)
        rows.append([title, *(s if figure is None else f"{s}, *{figure}*" for s, figure in pairs)])
    for title, figures in left.items():
        shown = figures[: len(rows[0]) - 1]
        rows.append([f"*{title}, quoted*", *("-" if f is None else f"*{f}*" for f in shown)])
    return rows


def costs(results: dict[str, list[Result]]) -> list[list[str]]:
    return [
        [title, *map(cost, found)] for title, found in results.items() if title != "Raw features"
    ]
