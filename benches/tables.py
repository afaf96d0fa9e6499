"""Node answers from tables: numbers, thresholds, text, edge columns, types and known positives."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from benches import classify, inputs, links, suite
from benches.harness import Bench, Result

#: With the published R² of C-GNN (Jia and Benson 2020), on other splits.
NUMBERS = {
    "county-election": 69.1,
    "county-income": 79.1,
    "twitch-ptbr-views": 73.5,
    "chameleon-traffic": "-",
}
TYPED = {"hgb-dblp": "95.42 SeHGNN", "aifb": "95.83 R-GCN†", "mutag-rdf": "73.23 R-GCN†"}
SUITE = [name for half in suite.HALVES.values() for name in half]


def _splits(data: dict[str, Any], part: str = "test") -> list[tuple[Any, Any]]:
    """The first three: the nodes with labels, and those that are scored."""
    pairs = zip(data["train"][:3], data[part], strict=False)
    return [(np.flatnonzero(given), np.flatnonzero(asked)) for given, asked in pairs]


def _in_percent(scores: Any, metric: str) -> dict[str, float]:
    found = {"ours": scores, **scores.baselines}
    return {name: 100 * own.mean(metric) for name, own in found.items()}


def numbers(graph: str, part: str = "test") -> Result:
    """R², from the training nodes."""
    from graphgait import evaluation

    g, x, data = links.load(graph)
    splits = [evaluation.Split(given, given[:0], asked) for given, asked in _splits(data, part)]
    scores = evaluation.score_regressor(g, x, y=data["y"], splits=splits)
    return _in_percent(scores, "r2") | {"coverage": 100 * scores.mean("coverage")}


def _accuracy(g: Any, x: Any, data: dict[str, Any], part: str) -> float:
    """Of test nodes from the training and validation labels, or of those from the training ones."""
    import graphgait as gg

    y, found = data["y"], []
    for seed, (given, asked) in enumerate(_splits(data, part)):
        given = np.append(given, np.flatnonzero(data["val"][seed])) if part == "test" else given
        model = gg.NodeClassifier(seed=seed).fit(g, x, y=classify.labels_of(y, given))
        found.append(100 * np.mean(model.predict()[asked] == y[asked]))
    return float(np.mean(found))


def typed(graph: str, part: str = "test") -> Result:
    """With the types and relations, and without."""
    from graphgait._core.nodes import Nodes
    from graphgait.data.table import Categories
    from graphgait.graph.edge_table import EdgeTable
    from graphgait.graph.graph import from_edge_table

    blind, x, data = links.load(graph)
    kinds = Categories("relation", data["edge_types"], list(map(str, data["relations"])))
    nodes = Nodes(np.arange(blind.num_nodes))
    g = from_edge_table(
        EdgeTable(nodes, *data["edges"].T, directed=blind.directed, relations=kinds)
    )
    return {"ours": _accuracy(g, x, data, part), "blind": _accuracy(blind, x, data, part)}


def text(part: str = "test") -> Result:
    """wikispeedia from its raw titles and text, and from its ready counts."""
    import pandas as pd

    g, x, data = links.load("wikispeedia")
    frame = pd.read_csv(inputs.data_folder() / "rich" / "wikispeedia.nodes.csv.gz")
    return {"ours": _accuracy(g, frame, data, part), "counts": _accuracy(g, x, data, part)}


def thresholds(graph: str) -> Result:
    """Accuracy, or AUC where the classes are two and unequal."""
    import graphgait as gg
    from graphgait.evaluation.classifier import boosted_trees, with_neighbours_means

    if graph == "books-anomaly":
        g, x, data = links.load(graph)
        y = data["y"]
        runs = [np.split(np.random.default_rng(s).permutation(len(y)), 2) for s in range(20)]
    else:
        g, x, y, runs = classify.load(graph)
    by_auc, found = graph in ("tolokers", "minesweeper", "books-anomaly"), []
    columns = with_neighbours_means(g, gg.Table(x))
    for seed, (given, test) in enumerate(runs):
        model = gg.NodeClassifier(seed=seed).fit(g, x, y=classify.labels_of(y, given))
        answers = (model.classes_, model.predict_proba()), boosted_trees(columns, y, given)
        found.append([classify.score(*own, y, test, by_auc) for own in answers])
    return dict(zip(("ours", "trees"), (100 * np.mean(found, axis=0)).tolist(), strict=True))


def planted(signal: str) -> Result:
    """Average precision on transfers, in which one account in twenty sends unusual amounts, or in
    bursts. The baselines get hand-made aggregates as features, or nothing."""
    import pandas as pd
    from sklearn.metrics import average_precision_score

    import graphgait as gg
    from graphgait.evaluation.classifier import boosted_trees

    found = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        y, (src, dst) = (rng.random(4000) < 0.05).astype(int), rng.integers(4000, size=(2, 48_000))
        is_odd, spread = (y[src] == 1) & (rng.random(len(src)) < 0.6), rng.standard_normal(len(src))
        amounts = np.exp(4 + spread + 1.2 * is_odd * (signal == "amounts"))
        times = np.where(
            is_odd & (signal == "times"), rng.random(4000)[src] + spread / 40, rng.random(len(src))
        )
        frame = pd.DataFrame({"source": src, "target": dst, "amount": amounts, "time": times})
        frame = frame.sort_values("time").assign(gap=lambda f: f.groupby("source")["time"].diff())
        kinds = ["count", "sum", "mean", "median", "std", "min", "max"]
        made = frame.groupby("source")[["amount", "time", "gap"]].agg(kinds).reindex(range(4000))
        g = gg.Graph.from_frame(frame.drop(columns="gap"), directed=True, edge_features="amount")
        given, test = np.split(rng.permutation(4000), 2)
        graphs = (g, None), (g.view(), gg.Table(made.to_numpy())), (g.view(), None)
        models = (
            gg.NodeClassifier(seed=seed).fit(*own, y=classify.labels_of(y, given)) for own in graphs
        )
        answers = [
            *(model.predict_proba() for model in models),
            boosted_trees(made.to_numpy(), y, given)[1],
        ]
        found.append([100 * average_precision_score(y[test], own[test, 1]) for own in answers])
    return dict(
        zip(("ours", "made", "blind", "trees"), np.mean(found, axis=0).tolist(), strict=True)
    )


def positives(graph: str, seed: int = 0) -> Result:
    """Average precision from 30 positives, over up to three classes that have at least 60 nodes."""
    from sklearn.metrics import average_precision_score

    import graphgait as gg
    from graphgait.graph.adjacency import Adjacency, Weighting, propagate

    (g, x, y, _), rng, found = suite.load(graph), np.random.default_rng(seed), []
    marks = y.astype(bool) if y.ndim == 2 else y[:, None] == np.arange(y.max() + 1)
    sizes, is_scored = marks.sum(axis=0), marks.any(axis=1)
    step = Adjacency(g.to_undirected(), Weighting(), loops=False, mean=True)
    warnings.filterwarnings("ignore", "all labels are")
    for c in rng.permutation(np.flatnonzero((sizes >= 60) & (sizes < is_scored.sum() / 2)))[:3]:
        is_given = np.isin(
            np.arange(len(y)), rng.choice(np.flatnonzero(marks[:, c]), 30, replace=False)
        )
        ours = (
            gg.NodeClassifier(seed=seed)
            .fit(g, x, y=np.where(is_given, 1, -1))
            .predict_proba()[:, -1]
        )
        seeds = (is_given / step.degrees.clip(min=1)).astype(np.float32)[:, None]
        per_degree = propagate(step, seeds, [0.85**hops for hops in range(31)])[:, 0]
        test = is_scored & ~is_given
        scores = ours, per_degree * step.degrees, per_degree
        found.append([100 * average_precision_score(marks[test, c], own[test]) for own in scores])
    return dict(
        zip(("ours", "pagerank", "per_degree"), np.mean(found, axis=0).tolist(), strict=True)
    )


def run(bench: Bench) -> None:
    def table(
        cell: str, key: str, cases: Any, columns: dict[str, str], published: bool = False
    ) -> None:
        names = list(cases)[: 1 if bench.quick else None]
        results = bench.run(f"tables:{cell}", [{key: name} if key else {} for name in names])
        rows = [
            [name, *(f"{r[k]:.1f}" for k in columns), *([cases[name]] if published else [])]
            for name, r in zip(names, results, strict=True)
            if r
        ]
        bench.table(f"tables-{cell}", ["Data", *columns.values(), *["Published"] * published], rows)

    ours = {"ours": "`classify`"}
    baselines = {"embed": "Ridge on `embed`", "boosted trees": "Boosted trees"}
    table(
        "numbers",
        "graph",
        NUMBERS,
        {"ours": "`regress`", "coverage": "In the 90% interval"} | baselines,
        True,
    )
    table("typed", "graph", TYPED, ours | {"blind": "Without relations"}, True)
    table("text", "", ["wikispeedia"], {"ours": "Raw text", "counts": "Ready counts"})
    with_features = [name for name in SUITE if name not in suite.FEATURELESS]
    table(
        "thresholds", "graph", ["books-anomaly", *with_features], ours | {"trees": "Boosted trees"}
    )
    made = {
        "made": "With hand-made aggregates",
        "trees": "Boosted trees on those",
        "blind": "Without the columns",
    }
    table("planted", "signal", ["amounts", "times"], ours | made)
    table(
        "positives",
        "graph",
        SUITE,
        ours | {"pagerank": "Personalised PageRank", "per_degree": "That over the degree"},
    )
