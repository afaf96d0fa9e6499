"""The time of forecasts: beside the time-blind fit, on large generated logs, and beside SASRec."""

from __future__ import annotations

from typing import Any

import numpy as np

from benches import links, logs
from benches.harness import Bench, Result, number, python_of, ratio
from benches.worker import memory_mb, timed

#: SASRec is stopped after this many times our time.
PATIENCE = 30


def beside_blind(graph: str) -> Result:
    """Both fits are of the same pairs."""
    import graphgait as gg

    g, x = logs.load(graph)
    gg.LinkPredictor(seed=0).fit(gg.synthetic.sales_log(20, 30, 300))
    fits = {"timed": g, "blind": g.view()}
    return {k: timed(lambda g=g: gg.LinkPredictor(seed=0).fit(g, x))[0] for k, g in fits.items()}


def large(events: int) -> Result:
    """A user has 50 events, and an item 200."""
    import graphgait as gg

    g = gg.synthetic.sales_log(events // 50, events // 200, events)
    fit, model = timed(lambda: gg.LinkPredictor(seed=0).fit(g))
    answer, _ = timed(lambda: model.recommend(10, range(g.num_left), repeats=True))
    return {"fit": fit, "answer": answer, "peak_mb": memory_mb()}


def sequences() -> tuple[Any, Any]:
    """seq-beauty without each user's last item, and those items."""
    import pandas as pd

    from benches import inputs

    data = np.load(inputs.data_folder() / "rich" / "seq-beauty.npz")
    frame = pd.DataFrame(data["edges"], columns=["user", "item"]).assign(time=data["times"])
    is_last = ~frame["user"].duplicated(keep="last")
    return frame[~is_last], frame["item"][is_last].to_numpy()


def ndcg(answers: Any, last: Any) -> float:
    """Of ten answers for each user."""
    return 100 * float(np.mean((answers == last[:, None]) @ (1 / np.log2(np.arange(2, 12)))))


def next_item() -> Result:
    """From the frame to ten answers for each user."""
    import graphgait as gg

    (frame, last), x = sequences(), links.load("seq-beauty")[1]

    def work() -> Any:
        g = gg.Graph.from_frame(frame)
        return g.ids[gg.LinkPredictor(seed=0).fit(g, x[g.ids]).recommend(10, range(g.num_left))[0]]

    seconds, answers = timed(work)
    return {"seconds": seconds, "ndcg": ndcg(answers, last)}


def run(bench: Bench) -> None:
    graphs = logs.LOGS[: 1 if bench.quick else None]
    results = bench.run("logs_speed:beside_blind", [{"graph": graph} for graph in graphs])
    rows = [
        [graph, number(r["timed"]), number(r["blind"]), ratio(r["timed"], r["blind"])]
        for graph, r in zip(graphs, results, strict=True)
        if r
    ]
    bench.table("logs-fit", ["Log", "With times, s", "Without, s", "Ratio"], rows)

    rows = []
    for events in [20_000] if bench.quick else [2_000_000, 20_000_000]:
        (r,) = bench.run("logs_speed:large", [{"events": events}])
        rows.append([f"{events:,}", *(number(r.get(key)) for key in ("fit", "answer", "peak_mb"))])
    bench.table("logs-large", ["Events", "Fit, s", "Answers, s", "Peak, MB"], rows)

    (ours,) = bench.run("logs_speed:next_item", [{}])
    seconds = ours.get("seconds", 0) * (1 if bench.quick else PATIENCE)
    (peer,) = bench.run("peers.sasrec:curve", [{}], python=python_of("rectools"), seconds=seconds)
    rows = [["`links`", number(ours.get("seconds")), number(ours.get("ndcg")), "-"]]
    rows += [
        [f"SASRec, {epochs} epochs", number(own), number(score), ratio(own, ours["seconds"])]
        for epochs, own, score in peer.get("curve", [])
    ]
    bench.table("logs-sasrec", ["Method", "Time, s", "NDCG@10", "Ratio"], rows)
