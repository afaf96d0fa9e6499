"""Each part of GraLSP against a literal loop over its equation."""

from collections import Counter

import numpy as np
import pytest
import torch
from torch.nn.functional import logsigmoid, normalize

import graphgait as gg
import oracles
from graphgait import _native
from graphgait._core import checks
from graphgait.graph.adjacency import Weighting
from graphgait.models.neural.task import to_device
from graphgait.nn import gralsp, ops
from helpers import assert_follows, graph, random_graph

G = graph([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 6), (3, 6)], num_nodes=8)


def make_task(g=G, **settings):
    model = gg.GraLSP(dim=4, hidden=5, walk_length=6, walks_per_node=9, device="cpu", **settings)
    model.seed_ = 0
    x = np.random.default_rng(0).standard_normal((g.num_nodes, 3), np.float32)
    return model._task(g, x, model._module(3), Weighting())


def literal_layer(layer, h, u, walks, settings):
    columns = {tuple(p): c for c, p in enumerate(_native.patterns(6).tolist())}
    out = []
    for i, own in enumerate(walks.tolist()):
        vectors = [u[columns[oracles.anonymous(w)]] for w in own]  # Eq. 5
        logits = torch.stack(
            [(v @ layer.attention)[0] if settings.attention else v[0] * 0 for v in vectors]
        )
        attention, terms, weights = logits.softmax(0), [], []  # Eq. 10
        for w, v, share in zip(own, vectors, attention, strict=True):
            q = (
                torch.sigmoid(v @ layer.gate + layer.gate_bias) if settings.amplification else 1
            )  # Eq. 11
            radius = settings.receptive_radius or 2 * len(w) // max(oracles.anonymous(w))  # Eq. 9
            for node in (node for node in w[:radius] if node >= 0):
                terms.append(share * q * h[node])
                weights.append(share)
        a = sum(terms) / (len(terms) if settings.normalize_twice else sum(weights))  # Eq. 6
        out.append(h[i] @ layer.own + a @ layer.around)  # Eq. 7
    return torch.stack(out)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"layers": 2},
        {"attention": False},
        {"amplification": False},
        {"receptive_radius": 3},
        {"layers": 2, "normalize_twice": True, "last_relu": True},
    ],
)
def test_the_encoder_and_its_gradients_are_equations_5_to_11(settings):
    task = make_task(**settings, joint=True)
    module, h = task.module, torch.from_numpy(task.x)
    with torch.no_grad():
        module.patterns *= 5  # so that attention matters
    walks = gg.random_walks(G, 6, 9, seed=task.walks.seed).reshape(8, 9, 6)
    for layer in module.layers:
        h = literal_layer(layer, h, module.patterns, walks, task.settings)
        h = h.relu() if layer is not module.layers[-1] or module.last_relu else normalize(h)
    np.testing.assert_allclose(task.embed(), h.detach(), atol=1e-5)

    hood = to_device(task._neighbourhoods(np.arange(8), None, False)[1], task.device)
    ours = module(torch.from_numpy(task.x), [hood] * len(module.layers))
    gradients = (torch.autograd.grad(z.sin().sum(), list(module.parameters())) for z in (ours, h))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_a_mini_batch_computes_the_same_rows():
    task = make_task(random_graph(200, 300), layers=2)
    targets = np.array([7, 3, 150])
    middle, last = task._neighbourhoods(targets, None, True)
    inputs, first = task._neighbourhoods(middle, None, True)
    z = task.module(*to_device((task.x[inputs], [first, last]), task.device))
    np.testing.assert_allclose(z.detach(), task.embed()[targets], atol=1e-5)


def test_the_losses_are_equations_12_to_14():
    task = make_task(mu=0.3, negatives=5, temperature=0.7, feature_weight=0)
    batch = to_device(task._batch(np.random.default_rng(0)), task.device)
    h, u = task.module(batch.x, batch.neighbourhoods), task.module.patterns
    noise = {
        i: sum(logsigmoid(-h[i] @ h[n] / 0.7) for n in batch.negatives) / len(batch.negatives)
        for i in batch.anchors.tolist()
    }
    pairs = [
        -logsigmoid(h[i] @ h[j] / 0.7) - 5 * noise[i]
        for i, row in zip(batch.anchors.tolist(), batch.contexts, strict=True)
        for j in row
    ]
    triples = [-logsigmoid(u[j] @ u[k] - u[j] @ u[n]) for j, k, n in batch.triples]
    torch.testing.assert_close(
        task.module.loss(batch), sum(pairs) / len(pairs) + 0.3 * sum(triples) / len(triples)
    )
    assert gralsp.walk_loss(u, batch.triples[:0]) == 0


def test_the_feature_loss_is_a_cosine_distance_beside_the_weighted_node_loss():
    task = make_task(mu=0, feature_weight=0.7)
    batch = to_device(task._batch(np.random.default_rng(0)), task.device)
    nodes = task.module.loss(batch._replace(targets=None, node_weight=1.0))
    cosines = (task.module(batch.x, batch.neighbourhoods) * batch.targets).sum(dim=1)
    torch.testing.assert_close(
        task.module.loss(batch._replace(node_weight=0.3)), 0.3 * nodes + 0.7 * (1 - cosines).mean()
    )


def test_a_mini_batch_has_the_targets_of_its_own_nodes():
    task = make_task(random_graph(60, 100), batch_size=5)
    batch = task._batch(np.random.default_rng(0))
    nodes = [np.flatnonzero((task.x == row).all(axis=1))[0] for row in batch.x]
    rows = np.array(nodes)[batch.neighbourhoods[0].targets]
    np.testing.assert_array_equal(batch.targets, task._feature_targets[0][rows])


def test_contexts_are_walks_and_negatives_follow_the_degrees():
    task = make_task(window=2)
    batches = [task._batch(np.random.default_rng(step)) for step in range(400)]
    assert all(batch.anchors.tolist() == list(range(7)) for batch in batches)  # node 7 is isolated
    assert_follows(
        np.array([[2, *batch.contexts[2]] for batch in batches]), oracles.walk_law(G, 2, 3)
    )
    weights = np.diff(G.indptr) ** 0.5
    assert_follows(
        Counter(np.concatenate([b.negatives for b in batches]).tolist()),
        dict(enumerate(weights / weights.sum())),
    )


def test_triples_are_uniform_over_what_equation_12_allows():
    found = gg.walk_distribution(G, 5, 200, seed=0)
    law = Counter()
    for shares in found.per_node.toarray():
        over, under = (
            np.flatnonzero(shares > found.graph_mean),
            np.flatnonzero(shares < found.graph_mean),
        )
        allowed = [(j, k, n) for j in over for k in over for n in under if j != k]
        law.update(dict.fromkeys(allowed, 1 / max(len(allowed), 1)))
    triples = _native.pattern_triples(
        checks.csr_parts(found.per_node, float), found.graph_mean, 100_000, 0
    )
    assert_follows(triples, {triple: chance / law.total() for triple, chance in law.items()})


@pytest.mark.parametrize(
    "change", [{"receptive_radius": 2}, {"attention": False}, {"amplification": False}, {"mu": 0}]
)
def test_each_of_the_papers_parts_changes_the_joint_gradient(change):
    default, changed = make_task(joint=True), make_task(**change, joint=True)
    changed.module.load_state_dict(default.module.state_dict(), strict=False)
    for task in (default, changed):
        task.module.loss(to_device(task._batch(np.random.default_rng(0)), task.device)).backward()
    difference = default.module.patterns.grad - changed.module.patterns.grad
    assert difference.norm() > 0.01 * default.module.patterns.grad.norm()


def test_the_kernels_gated_sum_equals_the_one_for_gpus():
    generator = torch.Generator().manual_seed(0)
    a, b = (torch.randn(rows, 70, generator=generator, requires_grad=True) for rows in (300, 20))
    i, j, k = (
        torch.randint(top, (30_000,), generator=generator, dtype=torch.int32)
        for top in (300, 20, 50)
    )
    sums = (
        ops.gated_sum(a, i, b, j, 50, k),
        ops.gated_sum(a.double(), i, b.double(), j, 50, k).float(),
    )
    torch.testing.assert_close(*sums, atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(
        *(torch.autograd.grad(s.square().sum(), (a, b)) for s in sums), atol=0.5, rtol=1e-3
    )
    with pytest.raises(ValueError, match="do not fit"):
        ops.gated_sum(a, i, b, j, 49, k)


@pytest.mark.slow
def test_patterns_alone_tell_closed_triads_from_open_ones():
    g, y = gg.synthetic.triad_graph(100)

    def accuracy(**settings):
        model = gg.GraLSP(components=None, seed=0, device="cpu", **settings)
        z = model.fit_transform(g, np.ones((g.num_nodes, 16)))
        return gg.evaluation.node_classification(z, y, runs=5).mean("accuracy")

    assert accuracy() > 0.9
    assert accuracy(receptive_radius=3, attention=False, amplification=False, epochs=5) < 0.65
