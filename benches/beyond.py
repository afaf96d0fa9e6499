"""`embed` within a memory budget, and `embed` and `links` on Ray, all by the command."""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benches import inputs
from benches.harness import Bench, Result, number, ratio

CLASSES, FEATURES = 20, 128
#: Runs the command, and reports how long it waited for shards.
TIMED_DRIVER = """
import json, sys, time
from graphgait import cli
from graphgait.cluster import shards
make, waited = shards.Run.make, []
def timed(run, *arguments):
    run._task  # starts Ray
    started = time.perf_counter()
    make(run, *arguments)
    waited.append(time.perf_counter() - started)
shards.Run.make = timed
cli.main(sys.argv[1:])
print(json.dumps({"shard_seconds": sum(waited)}))
"""


def planted(n: int, features: bool) -> list[Any]:
    """The command's arguments for a planted partition of 10 edges a node, 60% inside a class.
    Node i has the class i mod 20. It is made in less memory than `planted_partition` takes."""
    import graphgait as gg

    def write_graph(path: Path) -> None:
        rng, m = np.random.default_rng(0), 10 * n
        src = rng.integers(n, size=m, dtype=np.int32)
        shift = rng.integers(1, CLASSES, m, np.int8) * (rng.random(m, np.float32) >= 0.6)
        dst = CLASSES * rng.integers(n // CLASSES, size=m, dtype=np.int32) + (src + shift) % CLASSES
        gg.Graph.from_edges(src, dst, num_nodes=n).save(path)

    def write_features(path: Path) -> None:
        rng = np.random.default_rng(1)
        x = rng.standard_normal((n // CLASSES, CLASSES, FEATURES), np.float32)
        x += 0.15 * rng.standard_normal((CLASSES, FEATURES), np.float32)
        np.save(path, x.reshape(n, FEATURES))

    graph = inputs.cached_file(f"planted-{n}.gg", write_graph)
    if not features:
        return [graph]
    return [graph, "--features", inputs.cached_file(f"planted-{n}.npy", write_features)]


@contextlib.contextmanager
def capped(gigabytes: float | None) -> Iterator[Path | None]:
    """A control group below this process's, whose limit counts the page cache too; or None."""
    own = re.search(r":memory:/(.*)", Path("/proc/self/cgroup").read_text())
    if not (
        gigabytes and own and os.access(parent := Path("/sys/fs/cgroup/memory", own[1]), os.W_OK)
    ):
        yield None
        return
    (group := parent / f"graphgait-{os.getpid()}").mkdir()
    try:
        (group / "memory.limit_in_bytes").write_text(str(int(gigabytes * 1e9)))
        yield group
    finally:
        group.rmdir()


def watched(arguments: list[Any], cap: float | None = None) -> Result:
    """The command's time, and its peak of memory that is not page cache."""
    program = ["-c", TIMED_DRIVER] if "--ray" in arguments else ["-m", "graphgait"]
    line = [sys.executable, *program, *map(str, arguments), "--seed", "0", "--quiet"]
    started, peak = time.perf_counter(), 0
    with capped(cap) as group, subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        if group:
            (group / "cgroup.procs").write_text(str(process.pid))
        while process.poll() is None:
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) if found else 0)
            time.sleep(0.05)
        printed = process.communicate()[0]
    if process.returncode:
        raise RuntimeError(f"the command ended with {process.returncode}")
    figures = {"seconds": time.perf_counter() - started, "anonymous_mb": peak * 1024 / 1e6}
    return figures | {"capped": group is not None} | json.loads(printed or "{}")


def embed(n: int, features: bool, dim: int, budget: float | None, ray: bool = False) -> Result:
    """The probe learns from 10,000 nodes, and is tested on 20,000."""
    import graphgait as gg

    options = [*["--memory", f"{budget}GB"] * bool(budget), *["--ray"] * ray, "--dim", dim]
    files = planted(n, features)
    for path in files[::2]:  # cached pages would belong to another control group
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        result = watched(["embed", *files, "-o", out := Path(folder, "z.npy"), *options], budget)
        z = np.array(np.load(out, mmap_mode="r")[:33_000])
    y = np.arange(len(z)) % CLASSES
    scores = gg.evaluation.node_classification(z, y, train=0.3, val=0.1, runs=1)
    return result | {"accuracy": 100 * scores.mean("accuracy")}


def links(n: int, ray: bool) -> Result:
    """The fit, and ten answers for every node."""
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        out = [Path(folder, "links"), "--ray"] if ray else [Path(folder, "links.parquet")]
        return watched(["links", *planted(n, False), "-k", 10, "-o", *out])


def run(bench: Bench) -> None:
    scale = 20_000 if bench.quick else 1_000_000
    three = {"n": 3 * scale, "features": True, "dim": 128}
    jobs = [
        three | {"budget": None},
        three | {"budget": 2},
        {"n": 10 * scale, "features": True, "dim": 128, "budget": 6},
        {"n": 30 * scale, "features": False, "dim": 64, "budget": 12},
    ]
    results, rows = bench.run("beyond:embed", jobs), []
    for job, result in zip(jobs, results, strict=True):
        budget = f"{job['budget']} GB" + ", capped" * result.get("capped", 0)
        figures = (number(result.get(name)) for name in ("seconds", "anonymous_mb", "accuracy"))
        size = [f"{job['n']:,}", FEATURES * job["features"], job["dim"]]
        rows += [[*size, budget if job["budget"] else "none", *figures]] * bool(result)
    header = ["Nodes", "Features", "Width", "Budget", "Time, s", "Memory, MB", "Accuracy"]
    bench.table("within-a-budget", header, rows)

    (on_ray,) = bench.run("beyond:embed", [three | {"budget": None, "ray": True}])
    of_links = bench.run("beyond:links", [{"n": scale, "ray": ray} for ray in (False, True)])
    rows = []
    for title, (alone, shared) in {"`embed`": (results[0], on_ray), "`links`": of_links}.items():
        times = alone.get("seconds"), shared.get("seconds")
        serial = shared and 100 * (1 - shared["shard_seconds"] / shared["seconds"])
        rows.append([title, *map(number, times), ratio(*times[::-1]), number(serial or None, "%")])
    header = ["Command", "One process, s", "Two workers, s", "Ratio", "Driver alone"]
    bench.table("on-ray", header, rows)
