"""From a text file to a graph, against ensmallen, pyarrow with SciPy, and pandas."""

from __future__ import annotations

import subprocess
import sys
from typing import Any

import numpy as np

from benches import inputs
from benches.harness import Bench, number, ratio
from benches.peers.walkers import ensmallen_graph
from benches.worker import command, median_time, memory_mb, reset_peak, timed

ONE_RUN = True


def to_csr(src: Any, dst: Any) -> Any:
    import scipy.sparse as sp

    ends = np.concatenate([src, dst]), np.concatenate([dst, src])
    return sp.coo_array((np.ones(len(ends[0]), bool), ends)).tocsr()


def read(library: str, graph: str, text_ids: bool) -> dict[str, Any]:
    import graphgait as gg

    path = inputs.edge_file(graph, text_ids)
    path.read_bytes()  # into the page cache
    if library == "ensmallen":
        import ensmallen  # noqa: F401 (not timed)

        return {"seconds": timed(lambda: ensmallen_graph(graph, False, text_ids))[0]}
    if library == "pandas":
        import pandas as pd

        def with_pandas() -> Any:
            table = pd.read_csv(path, sep="\t", header=None, engine="pyarrow")
            numbers = pd.factorize(pd.concat([table[0], table[1]]))[0].astype(np.int32)
            return to_csr(*numbers.reshape(2, -1))

        return {"seconds": timed(with_pandas)[0]}
    if library == "pyarrow":
        from pyarrow import csv

        options = (
            csv.ReadOptions(column_names=["a", "b"]),
            csv.ParseOptions(delimiter="\t"),
            csv.ConvertOptions(column_types={"a": "int32", "b": "int32"}),
        )
        return {
            "seconds": median_time(
                lambda: to_csr(*(c.to_numpy() for c in csv.read_csv(path, *options).columns)), 3, 6
            )
        }
    reset_peak()
    g = gg.read_graph(path)
    peak = memory_mb()
    size = (
        g.indptr.nbytes
        + g.indices.nbytes
        + g.ids.nbytes
        + (sum(map(sys.getsizeof, g.ids)) if text_ids else 0)
    )
    del g
    cli = command("convert", path, "-o", inputs.CACHE / "converted.gg", "--quiet")["seconds"]
    return {
        "seconds": median_time(lambda: gg.read_graph(path), 3, 6),
        "peak_mb": peak,
        "graph_mb": size / 1e6,
        "command": cli,
    }


def start_up() -> dict[str, Any]:
    lines = {"import": ["-c", "import graphgait"], "help": ["-m", "graphgait", "--help"]}
    return {
        name: median_time(lambda a=a: subprocess.check_output([sys.executable, *a]))
        for name, a in lines.items()
    }


def run(bench: Bench) -> None:
    rows = []
    for text_ids, other in ((False, "pyarrow"), (True, "pandas")):
        job = {"graph": "slashdot" if bench.quick else "2M", "text_ids": text_ids}
        ours, *peers = (
            bench.run("files:read", [{"library": name, **job}])[0]
            for name in ("graphgait", "ensmallen", other)
        )
        best = min((peer["seconds"] for peer in peers if peer), default=None)
        rows.append(
            [
                "text" if text_ids else "integers",
                number(ours.get("seconds")),
                number(peers[0].get("seconds")),
                f"{number(peers[1].get('seconds'))} {other}",
                ratio(best, ours.get("seconds")),
                f"{number(ours.get('peak_mb'))} for {number(ours.get('graph_mb'))}",
                number(ours.get("command")),
            ]
        )
    bench.table(
        "files",
        [
            "Ids",
            "Ours, s",
            "ensmallen, s",
            "With SciPy, s",
            "Ratio",
            "Peak MB, for a graph of",
            "`convert`, s",
        ],
        rows,
    )
    (times,) = bench.run("files:start_up", [{}])
    bench.table(
        "start-up",
        ["`import graphgait`, s", "`graphgait --help`, s"],
        [[number(times.get("import")), number(times.get("help"))]],
    )
