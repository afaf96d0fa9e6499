"""`Node2Vec` against gensim, ensmallen and PyG; and its walker against version 0.1.0's."""

from __future__ import annotations

from typing import Any

import numpy as np

from benches import inputs, probe, quality, suite
from benches.harness import Bench, Result, number, python_of, ratio
from benches.peers import skipgrams
from benches.worker import memory_mb, reset_peak, timed

ONE_RUN = True
#: Each graph's walks from a node.
WALKS = {"ppi": 10, "blogcatalog": 10, "dblp-prone": 10, "com-dblp": 1}


def _load(name: str) -> tuple[Any, Any, list[Any]]:
    g, _, y, splits = (quality.load if name == "blogcatalog" else suite.load)(name)
    return g, y, splits


def _score(z: Any, y: Any, splits: list[Any]) -> float:
    return 100 * float(np.mean([probe.held_out_score(z, y, split, False) for split in splits]))


def ours(graph: str, q: float) -> Result:
    """The score is the mean of three seeds."""
    import graphgait as gg

    g, y, splits = _load(graph)
    inputs.edges(graph)  # for PyG's environment, which could not make it

    def fit(seed: int, threads: int | None = None) -> Any:
        model = gg.Node2Vec(q=q, walks_per_node=WALKS[graph], seed=seed, num_threads=threads)
        return model.fit_transform(g)

    before = reset_peak()
    runs = [timed(lambda: fit(0))]
    extra = memory_mb() - before - 2 * runs[0][1].nbytes / 1e6
    runs += [timed(lambda seed=seed: fit(seed)) for seed in (1, 2)]
    # Those were the warm-up. All threads and one take turns, so that both meet the same machine.
    turns = 7 if runs[0][0] < 3 else 2
    times = [[timed(lambda t=t: fit(0, t))[0] for t in (None, 1)] for _ in range(turns)]
    seconds, alone = np.median(times, axis=0).tolist()
    scores = [_score(z, y, splits) for _, z in runs]  # last, since BLAS's threads then spin
    found = {"seconds": seconds, "score": float(np.mean(scores))}
    return found | {"one_thread": alone, "extra_mb": extra}


def peer(library: str, graph: str, q: float) -> Result:
    if library != "gensim":
        return {"seconds": getattr(skipgrams, library)(graph, WALKS[graph], q)}
    g, y, splits = _load(graph)
    seconds, z = skipgrams.gensim(g, WALKS[graph], q, 0)
    return {"seconds": seconds, "score": _score(z, y, splits)}


def ensmallen_as_numbered(graph: str) -> Result:
    """With the others' numbers, which there mean a tenth of the negatives."""
    seconds, z = skipgrams.ensmallen_fit(
        graph, walk_length=80, iterations=10, window_size=10, number_of_negative_samples=5
    )
    return {"seconds": seconds, "score": _score(z, *_load(graph)[1:])}


def run(bench: Bench) -> None:
    speeds, scores = [], []
    for graph in ["ppi"] if bench.quick else WALKS:
        for q in (1, 0.5):
            job = {"graph": graph, "q": q}
            (own,) = bench.run("node2vec:ours", [job])
            peers = [
                bench.run("node2vec:peer", [{"library": name, **job}], python=python_of(home))[0]
                for name, home in (("gensim", "bench"), ("ensmallen", "bench"), ("pyg", "pyg"))
            ]
            seconds, times = own.get("seconds"), [result.get("seconds") for result in peers]
            speeds.append(
                [
                    graph,
                    q,
                    *map(number, [seconds, *times]),
                    ratio(min(filter(None, times), default=None), seconds),
                    ratio(own.get("one_thread"), seconds),
                    number(own.get("extra_mb")),
                ]
            )
            scores.append([graph, q, number(own.get("score")), number(peers[0].get("score"))])
    header = ["Graph", "q", "Ours, s", "gensim, s", "ensmallen, s", "PyG, s", "Ratio"]
    bench.table("node2vec", [*header, "2 threads against 1", "Extra MB"], speeds)
    bench.table("node2vec-scores", ["Graph", "q", "Ours", "gensim"], scores)
    (result,) = bench.run("node2vec:ensmallen_as_numbered", [{"graph": "ppi"}])
    row = ["ppi", number(result.get("seconds")), number(result.get("score"))]
    bench.table("ensmallen-as-numbered", ["Graph", "Time, s", "Score"], [row])

    rows = []
    for kind in ("uniform", "weighted"):
        job = {"graph": "cora" if bench.quick else "2M", "kind": kind}
        results = [
            bench.run("walk_cells:steady_rate", [job | {"environment": e}], python=python_of(e))[0]
            for e in ("bench", "released")
        ]
        new, old = (result.get("rate") for result in results)
        rows.append([kind, number(new), number(old), ratio(new, old)])
    bench.table("walks-released", ["Walks", "Ours", "0.1.0", "Ratio"], rows)
