"""Each main call on one thread and on two, beside version 0.2.0 in the same run."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

from benches import classify, inputs, knn, probe, suite
from benches.harness import Bench, Result, number, python_of, ratio
from benches.worker import timed

ONE_RUN = True
#: The work, given its threads; and the score of its result, if it has one.
Case = tuple[Callable[[int], Any], Callable[[Any], float] | None]
CALLS = {
    "embed": ("1000000", "com-dblp", "coauthor-physics", "amazon-computers"),
    "classify": ("1000000", "coauthor-physics", "amazon-computers"),
    "links": ("com-dblp",),
    "Node2Vec": ("com-dblp",),
    "walks, q=0.5": ("2M",),
    "walks, q=2": ("2M",),
    "knn, exact": ("noise",),
    "knn, approx": ("com-dblp",),
    "knn, 100 queries": ("com-dblp",),
}


def _labelled(graph: str) -> tuple[Any, Any, Any, Any]:
    """The graph, features, labels and a split. A planted partition has 1% of its labels known."""
    import graphgait as gg

    if not graph.isdecimal():
        g, x, y, splits = suite.load(graph, published=graph in classify.PUBLISHED)
        return g, x, y, splits[0]
    n = int(graph)
    split = np.split(np.arange(n // 20), [n // 100, n // 50])
    return *gg.synthetic.planted_partition(n, 10 * n), split


def _model_case(call: str, graph: str) -> Case:
    import graphgait as gg

    g, x, y, split = _labelled(graph)
    known, test = classify.labels_of(y, split[0]), split[2]

    def work(threads: int) -> Any:
        shared = {"seed": 0, "num_threads": threads}
        if call == "embed":
            return gg.embed(g, x, dim=128 if x is None else None, **shared)
        if call == "classify":
            return gg.NodeClassifier(**shared).fit(g, x, y=known).predict()
        if call == "links":
            return gg.LinkPredictor(**shared).fit(g, x).recommend(10)
        return gg.Node2Vec(walks_per_node=1, **shared).fit_transform(g)

    def score(result: Any) -> float:
        if call == "classify":
            return 100 * float(np.mean(result[test] == y[test]))
        return 100 * probe.held_out_score(result, y, split, by_auc=False)

    return work, None if call == "links" else score


def _kernel_case(call: str, graph: str) -> Case:
    import graphgait as gg

    if call.startswith("walks"):
        g, q = inputs.graph(graph), float(call.partition("=")[2])
        starts = np.random.default_rng(0).integers(g.num_nodes, size=200_000)
        return lambda t: gg.random_walks(g, 80, 1, starts=starts, q=q, seed=0, num_threads=t), None
    if call == "knn, exact":
        x = inputs.rows(graph, 50_000)
        return lambda t: gg.knn(x, 10, num_threads=t), None
    x = inputs.rows(graph, 317_080)
    if call == "knn, approx":
        return (
            lambda t: gg.knn(x, 10, method="approx", seed=0, num_threads=t)[0],
            lambda found: 100 * knn.recall_of(x, found, f"{graph}-{len(x)}"),
        )
    return lambda t: gg.knn(x[100:], 10, "dot", queries=x[:100], num_threads=t), None


def _is_kernel(call: str) -> bool:
    return call.startswith(("walks", "knn"))


def cell(environment: str, call: str, graph: str, turn: int = 0) -> Result:
    """The thread counts take turns, for up to five rounds or a few seconds."""
    work, score = (_kernel_case if _is_kernel(call) else _model_case)(call, graph)
    (work if _is_kernel(call) else _model_case(call, "1000")[0])(2)  # imports, and caches
    times: dict[int, list[float]] = {2: [], 1: []} if environment == "bench" else {2: []}
    while len(times[2]) < 5 and sum(times[2]) < (1.5 if _is_kernel(call) else 7):
        for threads, own in times.items():
            result = None  # frees the last one first
            seconds, result = timed(lambda t=threads: work(t))
            own.append(seconds)
    medians = {f"on_{threads}": statistics.median(own) for threads, own in times.items()}
    return medians | {"score": score and score(result)}


def _both_versions(bench: Bench, call: str, graph: str) -> list[Result]:
    """A shared machine's speed drifts, so in short cases the versions take three turns each."""
    found: dict[str, list[Result]] = {"bench": [], "0.2.0": []}
    for turn in [{"turn": turn} for turn in range(3)] if _is_kernel(call) else [{}]:
        for environment, own in found.items():
            job = {"call": call, "graph": graph, "environment": environment} | turn
            own += filter(None, bench.run("threads:cell", [job], python=python_of(environment)))
    return [
        {
            key: statistics.median(values)
            for key in ("on_1", "on_2", "score")
            if (values := [result[key] for result in own if result.get(key)])
        }
        for own in found.values()
    ]


def run(bench: Bench) -> None:
    rows = []
    for call, graphs in ({"embed": ("5000",)} if bench.quick else CALLS).items():
        for graph in graphs:
            ours, old = _both_versions(bench, call, graph)
            one, two = ours.get("on_1"), ours.get("on_2")
            serial = f"{max(2 * two / one - 1, 0):.0%}" if ours else "-"
            rows.append(
                [
                    call,
                    f"{int(graph):,} nodes" if graph.isdecimal() else graph,
                    *(number(one), number(two), ratio(one, two), serial),
                    *(number(old.get("on_2")), ratio(old.get("on_2"), two)),
                    " / ".join(number(result.get("score")) for result in (ours, old)),
                ]
            )
    header = ["Call", "Input", "1 thread, s", "2 threads, s", "Gain", "Serial share"]
    bench.table("threads", [*header, "0.2.0, s", "Ratio", "Score / 0.2.0's"], rows)
