import numpy as np
import pytest
import torch

import graphgait as gg
from graphgait.compat import random_walk
from graphgait.evaluation import node_classification
from graphgait.graph.adjacency import Weighting
from graphgait.models.neural.task import on_device
from graphgait.synthetic import planted_partition

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
G, X, Y = planted_partition(3000, 20_000, 4, 0.8, 32, 0.3)
MODELS = [
    gg.GraLSP(),
    gg.GraLSP(layers=2, batch_size=256),
    gg.MLGCL(),
    gg.MLGCL(layers=2),
]


@pytest.mark.parametrize("model", MODELS)
def test_the_first_steps_equal_the_cpus(model):
    gpu, cpu = (
        model.set_params(seed=0, epochs=3, device=d, mixed_precision=False).fit(G, X).losses_
        for d in ("cuda", "cpu")
    )
    np.testing.assert_allclose(gpu, cpu, rtol=1e-2)


@pytest.mark.parametrize("mixed_precision", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_a_model_learns_on_the_gpu_and_opens_on_the_cpu(model, mixed_precision, tmp_path):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    model.set_params(seed=0, epochs=60, device="auto", mixed_precision=mixed_precision)
    z = model.fit_transform(G, torch.tensor(X).cuda(), checkpoint=tmp_path / "ckpt")
    assert torch.cuda.max_memory_allocated() > before
    assert node_classification(z, Y, runs=1).mean("accuracy") > 0.9
    model.save(tmp_path / "m.ggm")
    np.testing.assert_allclose(
        gg.load_model(tmp_path / "m.ggm", "cpu").transform(G, X), z, atol=1e-3
    )


@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("model", MODELS)
def test_a_step_does_not_wait_for_the_gpu(model):
    model.set_params(device="cuda").seed_ = 0
    task = model._task(G, X, model._module(32), Weighting())
    (batch,) = on_device(task.batches(range(1), np.random.default_rng), task.device)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = task.module.loss(batch)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.parametrize("model", MODELS)
def test_a_fit_repeats_on_any_stream(model):
    model.set_params(seed=0, epochs=20, device="cuda", mixed_precision=False)
    first = model.fit_transform(G, X)
    with torch.cuda.stream(torch.cuda.Stream()):
        np.testing.assert_array_equal(model.fit_transform(G, X), first)


def test_compat_returns_walks_on_the_starts_device():
    row, col = G.to_pyg().edge_index.cuda()
    walks = random_walk(row, col, row[:9], 4, seed=0)
    assert torch.equal(walks, random_walk(row.cpu(), col.cpu(), row[:9].cpu(), 4, seed=0).cuda())
