"""Both encoders on a GPU, against CCA-SSG and DGI on PyG. It needs no data files.

With --quick it runs on any device, to check the benchmark itself.
"""

from __future__ import annotations

from typing import Any

from benches.harness import Bench, number
from benches.suite import ENCODERS
from benches.worker import timed

ONE_RUN = True


def fit(method: str, n: int, mixed_precision: bool, device: str, cap: float) -> dict[str, Any]:
    import torch

    import graphgait as gg
    from benches.peers import encoders

    def embed(g: Any, x: Any, clock: Any) -> Any:
        if method not in ENCODERS:
            return getattr(encoders, method)(g, x, 0, clock, device=device)
        return getattr(gg, method)(
            seed=0, device=device, mixed_precision=mixed_precision
        ).fit_transform(g, x)

    embed(*gg.synthetic.planted_partition(300, 1500)[:2], encoders.Clock(1))
    g, x, y = gg.synthetic.planted_partition(n, 10 * n)
    on_gpu, clock = device == "cuda", encoders.Clock(cap)
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    try:
        seconds, z = timed(
            lambda: embed(g, x, clock)
        )  # the result is on the host, so all has ended
    except torch.OutOfMemoryError:
        return {"note": "out of memory"}
    scores = gg.evaluation.node_classification(z[:30_000], y[:30_000], train=0.3, val=0.1, runs=1)
    return {
        "seconds": seconds,
        "accuracy": 100 * scores.mean("accuracy"),
        "gpu_mb": torch.cuda.max_memory_allocated() / 1e6 if on_gpu else None,
        "note": (torch.cuda.get_device_name() if on_gpu else "CPU")
        + ", cut short" * clock.cut_short,
    }


def run(bench: Bench) -> None:
    import torch

    if not (torch.cuda.is_available() or bench.quick):
        raise SystemExit("there is no CUDA GPU here; --quick checks this benchmark on the CPU")
    jobs = [
        {"method": method, "n": n, "mixed_precision": mixed}
        for n in ((2000,) if bench.quick else (20_000, 200_000, 1_000_000))
        for method in (*ENCODERS, "cca_ssg", "dgi")
        for mixed in (False, True)[: 1 + (method in ENCODERS)]
    ]
    results = bench.run(
        "gpu:fit",
        jobs,
        device="cuda" if torch.cuda.is_available() else "cpu",
        cap=min(bench.cap, 3 if bench.quick else 60),
    )
    rows = [
        [
            f"{job['n']:,}",
            job["method"] + ", bfloat16" * job["mixed_precision"],
            *(number(r.get(name)) for name in ("seconds", "accuracy", "gpu_mb")),
            r.get("note", "failed"),
        ]
        for job, r in zip(jobs, results, strict=True)
    ]
    bench.table("gpu", ["Nodes", "Method", "Fit, s", "Accuracy", "GPU MB", "Device"], rows)
