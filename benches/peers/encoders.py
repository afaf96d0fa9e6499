"""Baselines for embedding quality, on gensim and torch-geometric, with their published settings.

Each takes a graph, its features, a seed, a `Clock` and options, and returns embeddings. The
supervised ones also take labels, and return predicted classes.
"""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import nn
from torch.nn import functional
from torch_geometric import nn as gnn
from torch_geometric.utils import dropout_edge, mask_feature

import graphgait as gg
from graphgait import features, linalg
from graphgait.io import output


class Clock:
    """Stops training when the time is up, and remembers that it did."""

    def __init__(self, seconds: float) -> None:
        self.end, self.cut_short = time.perf_counter() + seconds, False

    def train(
        self,
        module: nn.Module,
        loss: Callable[[], Any],
        epochs: int,
        rate: float,
        decay: float = 0.0,
    ) -> None:
        optimizer = torch.optim.Adam(module.parameters(), rate, weight_decay=decay)
        for _ in range(epochs):
            if time.perf_counter() > self.end:
                self.cut_short = True
                break
            module.train()
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()
        module.eval()


def dense(x: Any) -> Any:
    return x.toarray() if sp.issparse(x) else x


def _tensors(g: gg.Graph, x: Any, seed: int, device: str = "cpu") -> tuple[Any, Any]:
    """Counts are scaled to sum to 1 in each row, as these methods' own code does."""
    torch.manual_seed(seed)
    rows = torch.tensor(np.eye(g.num_nodes) if x is None else dense(x), dtype=torch.float32)
    return (functional.normalize(rows, 1) if sp.issparse(x) else rows).to(
        device
    ), g.to_pyg().edge_index.to(device)


def _array(z: Any) -> Any:
    return z.detach().cpu().numpy()


def raw(g: gg.Graph, x: Any, seed: int, clock: Clock) -> Any:
    return sp.eye_array(g.num_nodes, format="csr") if x is None else x


def propagation(g: gg.Graph, x: Any, seed: int, clock: Clock, dim: int) -> Any:
    """No training: graphgait's prepared features, summed over ten hops."""
    prepared = features.fit(g, x, dim, np.random.default_rng(seed))[1][:, :dim]
    return linalg.unit_rows(linalg.propagate(linalg.Adjacency(g), prepared, [0.0] + [1.0] * 10))


def deepwalk(
    g: gg.Graph, x: Any, seed: int, clock: Clock, dim: int = 128, with_features: bool = False
) -> Any:
    """Ten walks of 80 nodes, a window of 10, and one pass. The walks are graphgait's."""
    from gensim.models import Word2Vec

    walks = np.random.default_rng(seed).permutation(gg.random_walks(g, 80, 10, seed=seed))
    with tempfile.TemporaryDirectory() as folder:
        corpus = output.Output(
            Path(folder) / "walks.txt", np.arange(g.num_nodes), output.WALK_FORMATS
        )
        output.write_walks(corpus, walks.shape, [walks])
        model = Word2Vec(
            corpus_file=str(corpus.path),
            vector_size=dim,
            window=10,
            min_count=0,
            sg=1,
            epochs=1,
            workers=torch.get_num_threads(),
            seed=seed,
        )
    z = model.wv[list(map(str, range(g.num_nodes)))]
    if not with_features:
        return z
    from sklearn.preprocessing import normalize

    return sp.hstack([normalize(z), normalize(x)], format="csr")


def graphsage(
    g: gg.Graph, x: Any, seed: int, clock: Clock, dim: int = 32, with_patterns: bool = False
) -> Any:
    """Unsupervised, with the GraLSP paper's settings; `with_patterns` is its GraphSAGE-concat."""
    if x is not None:
        x = features.fit(g, x, 300, np.random.default_rng(seed))[1]
    if with_patterns:
        x = np.hstack([x, gg.walk_distribution(g, seed=seed).per_node.toarray()])
    rows, edges = _tensors(g, x, seed)
    model, rng = gnn.GraphSAGE(rows.shape[1], 100, 2, dim), np.random.default_rng(seed)
    noise = torch.tensor(np.diff(g.indptr) ** 0.75)

    def loss() -> Any:
        z = functional.normalize(model(rows, edges))
        walks = gg.random_walks(g, 6, 1, seed=rng.integers(2**63))
        walks = torch.from_numpy(walks[walks[:, -1] >= 0]).long()
        far = noise.multinomial(8 * len(walks), replacement=True).view(-1, 8)
        near, far = ((z[walks[:, :1]] * z[others]).sum(2) for others in (walks[:, 1:], far))
        return -functional.logsigmoid(near).mean() - 8 * functional.logsigmoid(-far).mean()

    clock.train(model, loss, 150, 0.005)
    return _array(functional.normalize(model(rows, edges)))


def dgi(g: gg.Graph, x: Any, seed: int, clock: Clock, device: str = "cpu") -> Any:
    rows, edges = _tensors(g, x, seed, device)
    encoder = gnn.Sequential(
        "x, e", [(gnn.GCNConv(rows.shape[1], 512, cached=True), "x, e -> x"), nn.PReLU(512)]
    )
    model = gnn.DeepGraphInfomax(
        512, encoder, lambda z, *_: z.mean(0).sigmoid(), lambda x, e: (x[torch.randperm(len(x))], e)
    ).to(device)
    clock.train(model, lambda: model.loss(*model(rows, edges)), 300, 1e-3)
    return _array(encoder(rows, edges))


def _augmented(
    model: nn.Module, rows: Any, edges: Any, drop_edges: float, drop_features: float
) -> Any:
    return model(mask_feature(rows, drop_features)[0], dropout_edge(edges, drop_edges)[0])


def grace(g: gg.Graph, x: Any, seed: int, clock: Clock, preset: str = "cora") -> Any:
    dim, activation, drops, tau, rate = {
        "citeseer": (256, nn.PReLU(), ((0.2, 0.3), (0.0, 0.2)), 0.9, 1e-3)
    }.get(preset, (128, nn.ReLU(), ((0.2, 0.3), (0.4, 0.4)), 0.4, 5e-4))
    rows, edges = _tensors(g, x, seed)
    encoder = gnn.GCN(rows.shape[1], 2 * dim, 2, dim, act=activation)
    head = nn.Sequential(activation, nn.Linear(dim, dim), nn.ELU(), nn.Linear(dim, dim))

    def loss() -> Any:
        z = functional.normalize(
            torch.cat([head(_augmented(encoder, rows, edges, *drop)) for drop in drops])
        )
        partners = torch.arange(len(z)).roll(len(rows))
        return functional.cross_entropy((z / tau @ z.T).fill_diagonal_(-torch.inf), partners)

    clock.train(nn.ModuleList([encoder, head]), loss, 200, rate, 1e-5)
    return _array(activation(encoder(rows, edges)))


class _Perceptron(gnn.MLP):
    def forward(self, x: Any, edges: Any) -> Any:
        return super().forward(x)


def cca_ssg(
    g: gg.Graph, x: Any, seed: int, clock: Clock, preset: str = "cora", device: str = "cpu"
) -> Any:
    """Its published settings for Coauthor-CS use a perceptron, which ignores the edges."""
    epochs, layers, weight, drops = {
        "citeseer": (20, 1, 5e-4, (0.4, 0.0)),
        "cs": (50, 2, 1e-3, (0.0, 0.2)),
    }.get(preset, (50, 2, 1e-3, (0.4, 0.1)))
    rows, edges = _tensors(g, x, seed, device)
    width = rows.shape[1]
    model = (_Perceptron([width, 512, 512]) if preset == "cs" else gnn.GCN(width, 512, layers)).to(
        device
    )
    identity = torch.eye(512, device=device)

    def loss() -> Any:
        views = (_augmented(model, rows, edges, *drops) for _ in range(2))
        a, b = ((z - z.mean(0)) / z.std(0) / len(z) ** 0.5 for z in views)
        return -(a * b).sum() + weight * sum((z.T @ z - identity).square().sum() for z in (a, b))

    clock.train(model, loss, epochs, 1e-3)
    return _array(model(rows, edges))


def supervised(g: gg.Graph, x: Any, seed: int, clock: Clock, kind: str, y: Any, split: Any) -> Any:
    """GCN or GAT for 200 epochs; the predictions of the epoch that is best on validation."""
    rows, edges = _tensors(g, x, seed)
    # The first layer's input is sparse, so its dropout need only touch the stored entries.
    places, y = rows.nonzero(as_tuple=True), torch.from_numpy(y).long()
    sizes, dropped, best = (rows.shape[1], int(y.max()) + 1), torch.zeros_like(rows), [-1.0, None]
    if kind == "gcn":
        model, drop, rate = gnn.GCN(sizes[0], 16, 2, sizes[1], dropout=0.5, cached=True), 0.5, 0.01
    else:
        model, drop, rate = (
            gnn.GAT(sizes[0], 64, 2, sizes[1], dropout=0.6, act="elu", heads=8),
            0.6,
            0.005,
        )

    def loss() -> Any:
        with torch.no_grad():
            predicted = model.eval()(rows, edges).argmax(1)
        if (score := float((predicted == y)[split.val].float().mean())) > best[0]:
            best[:] = score, predicted
        dropped[places] = functional.dropout(rows[places], drop)
        return functional.cross_entropy(model.train()(dropped, edges)[split.train], y[split.train])

    clock.train(model, loss, 200, rate, 5e-4)
    return _array(best[1])
