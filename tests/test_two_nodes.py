"""A Ray of two nodes, each in a network namespace from which no route leads out."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
import pytest

import graphgait as gg

HEAD, WORKER = "10.213.0.1", "10.213.0.2"
#: The head has no CPUs, so every shard crosses the link to the other node.
DRIVER = f"""
import ray, graphgait as gg
ray.init("{HEAD}:6379", log_to_driver=False)
assert sorted(node["NodeManagerAddress"] for node in ray.nodes()) == ["{HEAD}", "{WORKER}"]
g = gg.Graph.load("g.gg")
gg.cluster.walks(g, "walks", seed=0, shard_size=100)
gg.cluster.embed(g, out="z.npy", dim=8, seed=0)
gg.cluster.links(gg.load_model("links.ggm"), "links", k=3, shard_size=100)
"""


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True).stdout


def remove(namespace):
    for pid in ip("netns", "pids", namespace).split():
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
    ip("netns", "delete", namespace)


@pytest.fixture
def namespaces():
    """Two, joined by a cable and to nothing else."""
    if not shutil.which("ip"):
        pytest.skip("network namespaces need iproute2")
    head, worker = (f"graphgait-{os.getpid()}-{name}" for name in ("head", "worker"))
    with ExitStack() as stack:
        for name in (head, worker):
            try:
                ip("netns", "add", name)
            except subprocess.CalledProcessError:
                pytest.skip("this user may not make network namespaces")
            stack.callback(remove, name)
        ip("-n", head, "link", "add", "cable", "type", "veth", "peer", "cable", "netns", worker)
        for name, address in ((head, HEAD), (worker, WORKER)):
            ip("-n", name, "address", "add", f"{address}/30", "dev", "cable")
            for device in ("lo", "cable"):
                ip("-n", name, "link", "set", device, "up")
            routes = ip("-n", name, "route").splitlines()
            assert [route.split()[0] for route in routes] == ["10.213.0.0/30"]
        yield head, worker


@pytest.mark.slow
def test_two_nodes_give_the_single_machine_results(namespaces, tmp_path, request):
    g = gg.synthetic.planted_partition(300, 1500)[0]
    g.save(tmp_path / "g.gg")
    model = gg.LinkPredictor(seed=0).fit(g)
    model.save(tmp_path / "links.ggm")
    logs = TemporaryDirectory(ignore_cleanup_errors=True)  # sockets need a short path
    request.addfinalizer(logs.cleanup)
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    environment = os.environ | settings | {"HOME": str(tmp_path), "RAY_TMPDIR": logs.name}

    def run(namespace, *command):
        line = ["ip", "netns", "exec", namespace, *map(str, command)]
        subprocess.run(line, check=True, cwd=tmp_path, env=environment, timeout=120)

    head, worker = namespaces
    start = [Path(sys.executable).with_name("ray"), "start", "--object-store-memory=100000000"]
    as_head = ["--head", "--num-cpus=0", "--include-dashboard=false"]
    run(head, *start, *as_head, f"--node-ip-address={HEAD}")
    run(worker, *start, f"--address={HEAD}:6379", "--num-cpus=2", f"--node-ip-address={WORKER}")
    run(head, sys.executable, "-c", DRIVER)

    walks = np.column_stack([c.fill_null(-1) for c in pq.read_table(tmp_path / "walks").columns])
    np.testing.assert_array_equal(walks, gg.random_walks(g, seed=0))
    np.testing.assert_array_equal(np.load(tmp_path / "z.npy"), gg.embed(g, dim=8, seed=0))
    targets = pq.read_table(tmp_path / "links")["target"].to_numpy()
    np.testing.assert_array_equal(targets, model.recommend(3)[0].ravel())
