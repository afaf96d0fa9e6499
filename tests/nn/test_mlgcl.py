"""Each part of MLGCL against a literal loop over its equation."""

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import add_remaining_self_loops

import graphgait as gg
import oracles
from graphgait.graph.adjacency import Adjacency, Weighting
from graphgait.models.neural.task import to_device
from graphgait.nn import mlgcl, ops
from helpers import random_graph

G = random_graph(12, 20)
X = np.random.default_rng(0).standard_normal((12, 5), np.float32)


def make_task(**settings):
    model = gg.MLGCL(**{"dim": 6, "k": 2, "device": "cpu"} | settings)
    model.seed_ = 0
    return model._task(G, X, model._module(5), Weighting())


def first_batch(task):
    return to_device(next(task.batches(range(1), np.random.default_rng)), task.device)


def normalised(g):
    a = g.to_scipy().toarray()
    np.fill_diagonal(a, 1)
    return torch.tensor(a / np.sqrt(np.outer(a.sum(0), a.sum(0))), dtype=torch.float32)


def literal_encoder(task, g, x, hops, own):
    a, (first, *later) = normalised(g), task.module.weights
    activation = torch.relu if task.settings.relu else torch.clone
    z = activation(
        sum(a.matrix_power(h) * (1 if h else own) for h in range(hops + 1))
        / (hops + own)
        @ x
        @ first
    )
    for weight in later:
        z = activation(a @ z @ weight)  # Eq. 9
    return z


def literal_node_loss(a, b, tau):
    def one_way(a, b):  # Eq. 11
        total = 0
        for i in range(len(a)):
            positive = torch.exp(a[i] @ b[i] / tau)
            others = sum(
                torch.exp(a[i] @ a[j] / tau) + torch.exp(a[i] @ b[j] / tau)
                for j in range(len(a))
                if j != i
            )
            total += torch.log(positive / (positive + others))
        return total / len(a)

    return -one_way(normalize(a), normalize(b)) - one_way(normalize(b), normalize(a))  # Eq. 12


def literal_graph_loss(summaries, tau):
    a, b, *shuffled = normalize(summaries)

    def one_way(a, b):  # Eq. 13
        positive = torch.exp(a @ b / tau)
        return torch.log(positive / (positive + sum(torch.exp(a @ s / tau) for s in shuffled)))

    return -one_way(a, b) - one_way(b, a)  # Eq. 14


AS_WRITTEN = {
    "hops": 1,
    "view_hops": 1,
    "self_weight": 0,
    "relu": True,
    "node_head": True,
    "center": False,
    "normalize": False,
}


@pytest.mark.parametrize(
    "settings", [{}, AS_WRITTEN, AS_WRITTEN | {"layers": 2}, {"layers": 3, "metric": "euclidean"}]
)
def test_the_whole_loss_and_its_gradients_are_equations_6_to_15(settings):
    task = make_task(tau=0.6, graph_weight=0.7, feature_weight=0, **settings)
    s, module, x = task.settings, task.module, torch.from_numpy(X)
    z = literal_encoder(task, G, x, s.hops, s.self_weight)
    np.testing.assert_allclose(
        task.embed(), (normalize(z) if s.normalize else z).detach(), atol=1e-5
    )

    view = gg.Graph.from_edges(
        np.arange(12).repeat(2), oracles.knn(z.detach(), 2, s.metric)[0].ravel()
    )
    shuffled = x[np.random.default_rng([0, 0, 4, 0]).permutation(12)]
    views = (G, s.hops, s.self_weight), (view, s.view_hops, 0)
    nodes = [
        literal_encoder(task, g, rows, hops, own)
        for rows in (x, shuffled)
        for g, hops, own in views
    ]
    projected = [module.node_head(z) if s.node_head else z for z in nodes[:2]]
    summaries = module.graph_head(
        torch.stack([torch.sigmoid(sum(z.relu()) / len(z)) for z in nodes])
    )  # Eq. 10
    if s.center:
        projected, summaries = [z - z.mean(0) for z in projected], summaries - summaries.mean(0)
    expected = literal_node_loss(*projected, 0.6) + 0.7 * literal_graph_loss(
        summaries, 0.6
    )  # Eq. 15
    ours = module.loss(first_batch(task))
    torch.testing.assert_close(ours, expected, atol=1e-3, rtol=1e-4)
    gradients = (torch.autograd.grad(loss, list(module.weights)) for loss in (ours, expected))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-2)


def test_the_skip_connection_and_its_loss_are_as_documented():
    task, plain = make_task(dim=16), make_task(dim=16, feature_weight=0)
    np.testing.assert_array_equal(task.embed(), plain.embed())  # the gates start closed
    skip, x = task.module.skip, torch.from_numpy(X)
    torch.testing.assert_close(skip.directions @ task.module.weights[0].T, torch.zeros(4, 5))
    skip.gates.data = torch.tensor([0.1, 0.2, 0.3, 0.4])
    z = literal_encoder(task, G, x, 10, 0.5)
    local = torch.cat([normalize(x[:, :2]), normalize(normalised(G) @ x[:, :2])], dim=1)
    output = normalize(normalize(z) + local * skip.gates @ skip.directions)
    np.testing.assert_allclose(task.embed(), output.detach(), atol=1e-5)

    def distance(other):
        return 1 - (output * normalize(other)).sum(dim=1).mean()

    loss = task.module.loss(first_batch(task)._replace(contrast_weight=0.0))
    torch.testing.assert_close(loss, 0.4 * distance(local @ skip.directions) + distance(z))


def test_small_pieces_change_nothing(monkeypatch):
    g, x, _ = gg.synthetic.planted_partition(100, 400, classes=2, features=70)
    model = gg.MLGCL(dim=16, epochs=2, batch_size=20, seed=0, device="cpu")
    expected = model.fit_transform(g, x)
    monkeypatch.setattr("graphgait.models.neural.mlgcl.PANEL_CELLS", 2000)
    np.testing.assert_allclose(model.fit_transform(g, x), expected, atol=1e-5)


def test_the_losses_are_stable_at_a_low_temperature():
    a, b = torch.randn(2, 9, 4, generator=torch.Generator().manual_seed(0), requires_grad=True)
    torch.testing.assert_close(
        mlgcl.node_loss(a, b, 0.01).double(),
        literal_node_loss(a.double(), b.double(), 0.01),
        atol=1e-3,
        rtol=1e-4,
    )
    torch.testing.assert_close(
        mlgcl.graph_loss(a[:4], 0.01).double(),
        literal_graph_loss(a[:4].double(), 0.01),
        atol=1e-3,
        rtol=1e-4,
    )


def test_weighted_normalisation_is_pygs():
    g = random_graph(12, 30, weighted=True)
    data = g.to_pyg()
    # An added self-loop weighs as much as the node's own edges do on average.
    own_means = g.to_scipy().sum(axis=1) / np.diff(g.indptr)
    looped = add_remaining_self_loops(
        data.edge_index, data.edge_weight, torch.tensor(own_means, dtype=torch.float32)
    )
    edges, weights = gcn_norm(*looped, 12, add_self_loops=False)
    expected = torch.zeros(12, 12).index_put(tuple(edges), weights)
    np.testing.assert_allclose(Adjacency(g, Weighting())(np.eye(12)), expected, atol=1e-6)


def test_sampled_blocks_are_unbiased():
    view, targets, x = make_task().topology, np.array([4, 9, 1]), torch.from_numpy(X)

    def estimate(fanout, seed):
        sources, block = view.sample(targets, fanout, seed)
        assert np.diff(block.indptr).max() <= fanout
        return to_device(block, x.device)(x[sources])

    expected = (normalised(G) @ x)[targets]
    torch.testing.assert_close(estimate(99, 0), expected)
    torch.testing.assert_close(
        sum(estimate(2, seed) for seed in range(3000)) / 3000, expected, atol=0.04, rtol=0
    )


@pytest.mark.parametrize(
    "change",
    [
        {"graph_weight": 0},
        {"node_weight": 0},
        {"k": 5},
        *({"view": view} for view in ("edges", "attributes", "diffusion")),
    ],
)
def test_each_of_the_papers_parts_changes_the_default_gradient(change):
    default, changed = (
        torch.autograd.grad(t.module.loss(first_batch(t)), t.module.weights[0])[0]
        for t in (make_task(feature_weight=0), make_task(feature_weight=0, **change))
    )
    assert (default - changed).norm() > 0.01 * default.norm()


def test_dropout_zeroes_its_share_in_each_view_and_spares_the_embeddings():
    task, plain = make_task(dropout=0.25), make_task()
    batches = [list(t.batches(range(100), np.random.default_rng)) for t in (task, plain)]
    dropped, whole = (
        torch.stack([torch.stack([rows for view in b[:2] for rows in view[:2]]) for b in found])
        for found in batches
    )
    zero = dropped == 0
    torch.testing.assert_close(dropped[~zero], whole[~zero] / 0.75)
    np.testing.assert_allclose(zero.float().mean((0, 2, 3)), 0.25, atol=0.02)
    assert float((zero[:, 0] & zero[:, 2]).float().mean()) == pytest.approx(0.25**2, abs=0.01)
    np.testing.assert_array_equal(task.embed(), plain.embed())


def test_the_view_is_rebuilt_from_the_current_encoder(monkeypatch):
    seen = []
    monkeypatch.setattr(
        "graphgait.models.neural.mlgcl.knn", lambda z, *rest: seen.append(z) or gg.knn(z, *rest)
    )
    settings = {"dim": 6, "rebuild_every": 3, "feature_weight": 0, "seed": 0, "device": "cpu"}
    gg.MLGCL(epochs=7, **settings).fit(G, X)
    after_six = gg.MLGCL(epochs=6, normalize=False, **settings).fit_transform(G, X)
    assert len(seen) == 3 + 2
    assert not np.allclose(seen[0], seen[2])
    np.testing.assert_array_equal(seen[2], after_six)


def test_the_search_for_gpus_equals_the_kernels():
    np.testing.assert_array_equal(ops.nearest_by_cosine(torch.from_numpy(X), 3), gg.knn(X, 3)[0])
