import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow.parquet as pq
import pytest
import ray

import graphgait as gg
from graphgait import cli, cluster
from graphgait.cluster.shards import MANIFEST
from helpers import random_graph, run_examples, run_python

pytestmark = pytest.mark.filterwarnings("ignore")  # Ray leaves files open
G = random_graph(2000, 6000, directed=True, weighted=True)


@pytest.fixture(scope="module", autouse=True)
def two_workers():
    cluster.start_local_ray(2)
    yield
    ray.shutdown()


def read_walks(folder):
    return np.column_stack([column.fill_null(-1) for column in pq.read_table(folder).columns])


def test_ray_stays_on_loopback():
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]


def test_shards_hold_the_single_machine_result(tmp_path):
    options = {
        "length": 5,
        "walks_per_node": 7,
        "starts": np.arange(900) % 700,
        "p": 0.5,
        "q": 2,
        "seed": 3,
    }
    assert len(cluster.walks(G, tmp_path / "walks", **options, shard_size=250)) == 4
    np.testing.assert_array_equal(read_walks(tmp_path / "walks"), gg.random_walks(G, **options))
    G.save(tmp_path / "g.gg")
    for out in (
        ["-o", tmp_path / "one.parquet"],
        ["-o", tmp_path / "many", "--ray", "--shard-size", 300],
    ):
        cli.main(list(map(str, ["patterns", tmp_path / "g.gg", "--seed", 1, *out])))
    assert (
        pq.read_table(tmp_path / "many").to_pydict()
        == pq.read_table(tmp_path / "one.parquet").to_pydict()
    )


def test_temporal_shards_hold_the_single_machine_result(tmp_path):
    g = gg.synthetic.sales_log(50, 50, 1000)
    cluster.walks(g, tmp_path, seed=0, temporal=True, shard_size=40)
    walks = gg.random_walks(g, seed=0, temporal=True)
    first_steps = pq.read_table(tmp_path).columns[1].fill_null("").to_pylist()
    assert first_steps == np.append(g.nodes.keys(), "")[walks[:, 1]].tolist()
    with pytest.raises(ValueError, match="another temporal"):
        cluster.walks(g, tmp_path, seed=0)


def test_metapath_shards_hold_the_single_machine_result(tmp_path):
    g, law = gg.synthetic.knowledge_graph(90, 600, 2), {"seed": 0, "metapath": ["r0", "~r0"]}
    cluster.walks(g, tmp_path, **law, shard_size=20)
    ends = pq.read_table(tmp_path).columns[-1].fill_null("").to_pylist()
    assert ends == np.append(g.nodes.keys(), "")[gg.random_walks(g, **law)[:, -1]].tolist()


def test_a_rerun_does_only_the_missing_shards_and_never_mixes_runs(tmp_path):
    shards = cluster.walks(G, tmp_path, shard_size=500)
    made = [path.stat().st_mtime_ns for path in shards]
    shards[2].unlink()
    cluster.walks(G, tmp_path)
    assert [path.stat().st_mtime_ns == time for path, time in zip(shards, made, strict=True)] == [
        True,
        True,
        False,
        True,
    ]
    seed = json.loads((tmp_path / MANIFEST).read_text())["seed"]
    np.testing.assert_array_equal(read_walks(tmp_path), gg.random_walks(G, seed=seed))
    for options in ({"seed": 1}, {"length": 9}, {"starts": [0]}, {"shard_size": 7}):
        with pytest.raises(ValueError, match=f"another {next(iter(options))}"):
            cluster.walks(G, tmp_path, **options)
    with pytest.raises(ValueError, match="another job and graph"):
        cluster.patterns(random_graph(2000, 6001), tmp_path)
    (tmp_path / MANIFEST).unlink()
    with pytest.raises(ValueError, match="holds other files"):
        cluster.walks(G, tmp_path)


def writer_in(folder):
    """A process of this test's Ray that has an unfinished shard open."""
    for link in Path("/proc").glob("[0-9]*/fd/*"):
        try:
            if str(link.readlink()).startswith(f"{folder}/.part-"):
                return int(link.parts[2])
        except OSError:
            continue
    return None


@pytest.mark.skipif(not Path("/proc").exists(), reason="finds the worker through /proc")
def test_a_worker_killed_midway_changes_nothing(tmp_path):
    options = {"walks_per_node": 3000, "length": 4, "q": 50, "seed": 0}
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(cluster.walks, G, tmp_path, **options, shard_size=100)
        while (worker := writer_in(tmp_path)) is None:
            assert not run.done()
            time.sleep(0.001)
        os.kill(worker, signal.SIGKILL)
        shards = run.result()
    assert sorted(tmp_path.iterdir()) == [tmp_path / MANIFEST, *shards]
    np.testing.assert_array_equal(read_walks(tmp_path), gg.random_walks(G, **options))


def test_what_would_hang_or_fail_in_ray_is_settled_first(tmp_path):
    with pytest.raises(ValueError, match="largest node has 2 CPUs"):
        cluster.walks(G, tmp_path / "a", num_threads=3)
    with pytest.raises(ValueError, match="is connected to the Ray at"):
        cluster.walks(G, tmp_path / "b", address="127.0.0.1:1")
    for number, address in enumerate(("auto", ray.get_runtime_context().gcs_address)):
        assert len(cluster.walks(G, tmp_path / str(number), address=address)) == 1
    assert ray.is_initialized()


def test_a_local_ray_leaves_no_token_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    code = (
        "for name in 'ab': gg.cluster.walks(gg.Graph.from_edges([0], [1]), f'{sys.argv[1]}/{name}')"
    )
    run_python(f"import sys\n{code}", tmp_path)
    assert not (tmp_path / ".ray" / "auth_token").exists()


@pytest.mark.parametrize("name", ["walks", "patterns", "embed", "links"])
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(getattr(cluster, name))


def test_embed_gives_the_single_machine_result(tmp_path, monkeypatch):
    monkeypatch.setattr("graphgait.cluster.sharing.LARGE_BYTES", 1000)
    monkeypatch.setattr("graphgait.cluster.embedding._LEAST_BLOCKS", 1)
    x = np.random.default_rng(0).standard_normal((2000, 40), np.float32)
    z = cluster.embed(G, x, out=tmp_path / "z.npy", seed=0)
    np.testing.assert_array_equal(z, gg.embed(G, x, seed=0))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["z.ids.txt", "z.npy"]


def test_a_rerun_of_embed_makes_only_what_is_missing(tmp_path, monkeypatch):
    def fail(*_):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    g = gg.synthetic.knowledge_graph(90, 600, 2)
    g.save("g.gg")
    with mock.patch("graphgait._native.clustering", fail), pytest.raises(KeyboardInterrupt):
        cluster.embed(g, out="z.npy", dim=8)
    with pytest.raises(ValueError, match="another dim"):
        cluster.embed(g, out="z.npy", dim=9)
    made = {path: path.stat().st_mtime_ns for path in Path("z.npy.parts").glob("*.done")}
    seed = json.loads(Path("z.npy.parts", MANIFEST).read_text())["seed"]
    assert made
    monkeypatch.setattr("shutil.rmtree", lambda _: None)
    cli.main(["embed", "g.gg", "-o", "z.npy", "--dim", "8", "--ray"])
    assert all(path.stat().st_mtime_ns == time for path, time in made.items())
    np.testing.assert_array_equal(np.load("z.npy"), gg.embed(g, dim=8, seed=seed))


@pytest.mark.parametrize("question", [["--repeats"], ["--similar"], ["--reasons"]])
def test_links_give_the_single_machine_result(question, tmp_path, monkeypatch):
    monkeypatch.setattr("graphgait.cluster.sharing.LARGE_BYTES", 1000)
    monkeypatch.chdir(tmp_path)
    gg.synthetic.sales_log(60, 50, 1000).save("g.gg")
    line = ["links", "-k", "3", *question]
    cli.main([*line, "g.gg", "-o", "one.parquet", "--save-model", "m.ggm"])
    cli.main([*line, "--load-model", "m.ggm", "-o", "many", "--ray", "--shard-size", "20"])
    assert pq.read_table("many").to_pydict() == pq.read_table("one.parquet").to_pydict()
    with pytest.raises(ValueError, match="another question"):
        cluster.links(gg.load_model("m.ggm"), "many", k=4, similar="--similar" in question)
