import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

import graphgait as gg
from graphgait.evaluation import node_classification
from graphgait.graph.adjacency import Weighting
from graphgait.models.neural import training
from graphgait.models.neural.checkpoint import Checkpoint
from graphgait.models.neural.task import on_device
from graphgait.synthetic import planted_partition

G, X, Y = planted_partition(400, 2000, 3, 0.9, 16, 0.3)
MINI_BATCH = {"dim": 8, "layers": 2, "batch_size": 64, "device": "cpu"}


@pytest.fixture(params=[gg.GraLSP, gg.MLGCL])
def model(request):
    return request.param(seed=0, epochs=40, **MINI_BATCH)


@pytest.mark.parametrize("mixed_precision", [False, True])
def test_mini_batches_learn(model, mixed_precision):
    z = model.set_params(mixed_precision=mixed_precision).fit_transform(G, X)
    assert np.mean(model.losses_[-5:]) < np.mean(model.losses_[:5])
    assert (
        node_classification(z, Y, runs=2).mean("accuracy")
        > node_classification(X, Y, runs=2).mean("accuracy") + 0.1
    )


@pytest.mark.slow
def test_a_large_graph_gets_mini_batches_and_approximate_search(monkeypatch):
    g, x, y = planted_partition(25_000, 150_000, 5, 0.8, 16, 0.3)
    methods = []
    monkeypatch.setattr(
        "graphgait.models.neural.mlgcl.knn",
        lambda *a, **k: methods.append((a[3], k["warm_start"] is None)) or gg.knn(*a, **k),
    )
    z = gg.MLGCL(dim=40, epochs=12, seed=0, device="cpu").fit_transform(g, x)
    assert methods == [("approx", True), ("approx", False)]
    assert node_classification(z[:2000], y[:2000], runs=1).mean("accuracy") > 0.9
    model = gg.GraLSP(device="cpu")
    model.seed_ = 0
    assert (
        len(
            model._task(g, x, model._module(16), Weighting())
            ._batch(np.random.default_rng(0))
            .anchors
        )
        <= 1024
    )


def test_a_diverging_loss_is_an_error():
    with pytest.raises(FloatingPointError, match="the loss"):
        gg.GraLSP(components=None, last_relu=True, epochs=2).fit(G, X * 1e30)


def test_a_low_temperature_is_stable():
    assert np.isfinite(gg.MLGCL(dim=8, tau=0.01, seed=0).fit(G, X).losses_).all()


def test_training_stops_when_the_loss_stalls(model):
    losses = model.set_params(epochs=2000, patience=5).fit(G, X).losses_
    assert np.argmin(losses) + 5 < len(losses) < 2000


def test_an_interrupted_fit_resumes_to_the_same_result(model, tmp_path, monkeypatch):
    path, save = tmp_path / "run.ckpt", Checkpoint.save

    def save_and_interrupt(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_and_interrupt)
        with pytest.raises(KeyboardInterrupt):
            model.set_params(seed=None).fit(G, X, checkpoint=path)
    steps, loss = [], training._Loss.forward
    monkeypatch.setattr(training._Loss, "forward", lambda *a: steps.append(1) or loss(*a))
    resumed = model.fit_transform(G, X, checkpoint=path)
    assert len(steps) == 30
    np.testing.assert_array_equal(resumed, model.set_params(seed=model.seed_).fit_transform(G, X))
    model.set_params(seed=None)
    for g, x, options in (
        (G, X + 1, {}),
        (planted_partition(400, 2001)[0], X, {}),
        (G, X, {"dim": 9}),
    ):
        with pytest.raises(ValueError, match="another run"):
            model.set_params(**options).fit(g, x, checkpoint=path)


@pytest.fixture
def files(tmp_path):
    G.save(tmp_path / "g.gg")
    np.save(tmp_path / "x.npy", X)
    return [
        "-m",
        "graphgait",
        "embed",
        tmp_path / "g.gg",
        "--features",
        tmp_path / "x.npy",
        "-o",
        tmp_path / "z.npy",
        "--quiet",
        "--seed",
        "0",
        "--device",
        "cpu",
    ]


@pytest.mark.slow
def test_the_command_resumes_after_a_kill(files, tmp_path):
    line = [
        sys.executable,
        *files,
        "--model",
        "gralsp",
        "--epochs",
        "400",
        "--checkpoint",
        tmp_path / "ckpt",
    ]
    with subprocess.Popen(line) as process:
        while not (tmp_path / "ckpt").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "z.npy").exists()
    subprocess.run(line, check=True)
    np.testing.assert_array_equal(
        np.load(tmp_path / "z.npy"), gg.GraLSP(seed=0, epochs=400, device="cpu").fit_transform(G, X)
    )


def torchrun(*arguments):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    subprocess.run([*launch, *arguments], check=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
@pytest.mark.slow
def test_two_workers_share_the_training(files, tmp_path):
    (tmp_path / "fit.py").write_text(f"""
import sys, numpy as np, torch, graphgait as gg
torch.distributed.init_process_group("gloo")
g, x, _ = gg.synthetic.planted_partition(400, 2000, 3, 0.9, 16, 0.3)
found = {{}}
for model in (gg.GraLSP(**{MINI_BATCH}), gg.MLGCL(**{MINI_BATCH})):
    name = type(model).__name__
    found[name] = model.set_params(epochs=12, distributed=True).fit_transform(g, x)
    model.set_params(seed=model.seed_, distributed=False)
    found[name + " alone"] = model.fit_transform(g, x)
    # Each worker has a folder of its own, so only the first finds the checkpoint again.
    own = f"{{sys.argv[1]}}/{{name}}{{torch.distributed.get_rank()}}.ckpt"
    model.set_params(distributed=True).fit(g, x, checkpoint=own)
    found[name + " resumed"] = model.fit_transform(g, x, checkpoint=own)
np.savez(f"{{sys.argv[1]}}/{{torch.distributed.get_rank()}}.npz", **found)
torch.distributed.destroy_process_group()
""")
    torchrun(tmp_path / "fit.py", tmp_path)
    with np.load(tmp_path / "0.npz") as first, np.load(tmp_path / "1.npz") as second:
        for name in ("GraLSP", "MLGCL"):
            np.testing.assert_array_equal(first[name], second[name])
            np.testing.assert_array_equal(second[f"{name} resumed"], first[name])
            # The other worker's batches had an effect.
            assert not np.allclose(first[name], first[f"{name} alone"], atol=1e-3)
    torchrun(*files, "--model", "mlgcl", "--set", "batch_size=64", "--dim", "16")
    assert node_classification(np.load(tmp_path / "z.npy"), Y, runs=2).mean("accuracy") > 0.9


@pytest.mark.parametrize(
    "model",
    [
        gg.GraLSP(layers=2),
        gg.GraLSP(batch_size=9, normalize_twice=True),
        gg.MLGCL(view="edges", layers=2, batch_size=9, node_head=True),
        gg.MLGCL(view="attributes"),
    ],
)
def test_a_step_keeps_everything_on_its_device(model):
    """The meta device holds no values, so a read from the host would fail, as mixing would."""
    model.set_params(device="meta").seed_ = 0
    task = model._task(G, X, model._module(16), Weighting())
    batches = list(on_device(task.batches(range(3), np.random.default_rng), task.device))
    assert len(batches) == 3
    assert {
        t.device.type for t in torch.utils._pytree.tree_leaves(batches) if torch.is_tensor(t)
    } == {"meta"}
    task.module.loss(batches[0]).backward()
    assert {p.grad.device.type for p in task.module.parameters()} == {"meta"}


def test_the_callers_torch_modes_change_nothing(model):
    expected = model.set_params(epochs=3).fit_transform(G, X)
    for mode in (torch.inference_mode(), torch.device("meta"), torch.autocast("cpu")):
        with mode:
            np.testing.assert_array_equal(model.fit_transform(G, X), expected)
            np.testing.assert_array_equal(model.transform(G, X), expected)
    torch.set_default_dtype(torch.float64)
    try:
        np.testing.assert_array_equal(model.fit_transform(G, X), expected)
    finally:
        torch.set_default_dtype(torch.float32)
