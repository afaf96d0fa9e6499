"""The MLGCL estimator: its settings, its two views and their batches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graphgait import _checks, _native, training
from graphgait._checks import Array
from graphgait.estimators.encoder import Encoder
from graphgait.estimators.sampling import choose_nodes, kernel_seed, relabel
from graphgait.graph import Graph
from graphgait.linalg import Adjacency, propagate, row_blocks
from graphgait.neighbours import METRICS, graph_of, knn
from graphgait.nn import Block, MLGCLBatch, MLGCLModel, View
from graphgait.nn.ops import nearest_by_cosine

VIEWS = ("knn", "edges", "attributes", "diffusion")
#: Beyond this many nodes an exact search would take longer than the steps between rebuilds.
EXACT_NODES = 20_000
#: The approximate search sees this many principal components of the encoder's output, and finds
#: this share of the neighbours. Those it misses are replaced by rows that are nearly as close.
SEARCH_COMPONENTS, SEARCH_RECALL = 32, 0.8
#: Up to here, all pairs on a GPU take less time than the approximate search on a CPU.
DEVICE_SEARCH_NODES = 300_000
#: Personalised PageRank's restart chance, and the terms of its series that are summed.
RESTART, DIFFUSION_HOPS = 0.2, 16


@dataclass(kw_only=True, eq=False, repr=False)
class MLGCL(Encoder):
    """Embeddings that agree between a graph and the kNN graph of its own embeddings.

    See docs/models.md.
    """

    dim: int = 512
    layers: int = 1
    components: int | None = 384
    #: The first layer sums `Âʰ X` for h from 1 to `hops`, and `self_weight * X`.
    hops: int = 10
    self_weight: float = 0.5
    relu: bool = False
    #: Start from orthogonal weights, which keep all distances, in place of Xavier's.
    orthogonal: bool = False
    node_head: bool = False
    #: Whether the losses compare vectors less their mean.
    center: bool = True
    #: Whether the embeddings have length 1.
    normalize: bool = True
    #: The second view: "knn"; or the graph with `drop_rate` of its "edges" or "attributes"
    #: dropped; or its "diffusion".
    view: str = "knn"
    view_hops: int = 3
    k: int = 15
    metric: str = "cosine"
    #: "exact", "approx", or "auto" to choose by the size of the graph.
    search: str = "auto"
    drop_rate: float = 0.3
    rebuild_every: int = 10
    #: The share of the first layer's inputs, after propagation, that each step sets to zero.
    dropout: float = 0.0
    tau: float = 2.0
    #: The weights of the two losses; `graph_weight` is the paper's λ.
    node_weight: float = 1.0
    graph_weight: float = 0.05
    epochs: int | None = None
    #: The paper's K. The loss compares all pairs of a batch; None takes every node.
    batch_size: int | None = 512
    #: Neighbours sampled for each node in the layers after the first.
    fanout: int = 10
    optimizer: str = "sgd"
    learning_rate: float | None = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name in ("hops", "view_hops", "k", "rebuild_every", "fanout"):
            _checks.count(name, getattr(self, name))
        for name in ("self_weight", "node_weight", "graph_weight"):
            _checks.real(name, getattr(self, name))
        _checks.positive("node_weight + graph_weight", self.node_weight + self.graph_weight)
        _checks.positive("tau", self.tau)
        _checks.real("drop_rate", self.drop_rate, most=1)
        if _checks.real("dropout", self.dropout, most=1) == 1:
            raise ValueError("dropout must be below 1")
        _checks.choice("view", self.view, VIEWS)
        _checks.choice("metric", self.metric, METRICS)
        _checks.choice("search", self.search, ("auto", "exact", "approx"))

    def _module(self, width: int) -> MLGCLModel:
        sizes = [width, *[self.dim] * self.layers]
        return MLGCLModel(
            sizes,
            self.relu,
            self.orthogonal,
            self.node_head,
            self.center,
            self.tau,
            self.node_weight,
            self.graph_weight,
            self._generator(),
        )

    def _task(self, g: Graph, x: Array, module: Any) -> training.Task:
        return _Task(self, g, x, module)


class _Propagation:
    """A normalised adjacency matrix on a device, and the weight of each of its powers."""

    def __init__(self, g: Graph, weights: Sequence[float], device: torch.device) -> None:
        self.matrix, self.weights, self.device = Adjacency(g), weights, device
        if device.type != "cpu":
            self.block = training.to_device(self.sample(None, 0, 0)[1], device)

    def step(self, x: Tensor) -> Tensor:
        return (
            torch.from_numpy(self.matrix(x.numpy())) if self.device.type == "cpu" else self.block(x)
        )

    def __call__(self, x: Tensor) -> Tensor:
        return propagate(self.step, x, self.weights)

    def sample(self, targets: Array | None, fanout: int, seed: int) -> tuple[Array | None, Block]:
        """The nodes that the targets read (None for all), and unbiased rows of the matrix."""
        g = self.matrix.graph
        parts: Any
        if targets is None:
            parts = (g.indptr, g.indices, self.matrix.values)
            return None, Block(*parts)
        indptr, arcs = _native.sample_arcs(g._csr, targets, fanout, seed, _checks.threads())
        taken = np.diff(indptr)
        scale = ((g.indptr[targets + 1] - g.indptr[targets]) / taken).astype(np.float32)
        sources, indices = relabel(targets, g.indices[arcs])
        parts = (indptr, indices, self.matrix.values[arcs] * scale.repeat(taken))
        return sources, Block(*parts)


class _Plan(NamedTuple):
    """The nodes that one view's first layer computes in a step, and the later layers' blocks."""

    sources: Tensor | None
    blocks: list[Block]


class _Task(training.Task):
    default_steps = 50

    def __init__(self, settings: MLGCL, g: Graph, x: Array, module: MLGCLModel) -> None:
        super().__init__(module, training.resolve_device(settings.device))
        self.settings, self.graph, self.period = settings, g, settings.rebuild_every
        self.default_rate = 1.0 if settings.optimizer == "sgd" else 1e-3
        self.x = training.to_device(x, self.device)
        self.topology = _Propagation(
            g, self._hop_weights(settings.hops, settings.self_weight), self.device
        )
        self.propagated = self.topology(self.x)

    @staticmethod
    def _hop_weights(hops: int, own: float) -> list[float]:
        return [weight / (hops + own) for weight in [own, *[1.0] * hops]]

    def _last_input(self) -> Tensor:
        """What the last layer reads, for all nodes: one layer at a time."""
        h = self.propagated
        for depth in range(self.settings.layers - 1):
            h = self.topology.step(self.module.layer(depth, h))
        return h

    def _encode(self, h: Tensor, after: Any, width: int) -> Tensor:
        """`after` of the encoder's output, a block of rows at a time."""
        out = h.new_empty(len(h), width)
        for rows in row_blocks(len(h), self.settings.dim):
            out[rows] = after(self.module.layer(self.settings.layers - 1, h[rows]))
        return out

    @torch.no_grad()
    def embed(self) -> Array:
        s = self.settings
        _native.ensure_memory(4.0 * len(self.x) * s.dim, "the embeddings")
        return (
            self._encode(
                self._last_input(), functional.normalize if s.normalize else torch.detach, s.dim
            )
            .cpu()
            .numpy()
        )

    def _neighbours(self, rng: np.random.Generator) -> Array:
        """Eqs. 6 to 8, on the encoder's output."""
        s, h, n = self.settings, self._last_input(), len(self.x)
        k = min(s.k, n - 1)
        on_device = self.device.type != "cpu" and s.metric == "cosine" and n <= DEVICE_SEARCH_NODES
        if s.search == "exact" or (s.search == "auto" and (n <= EXACT_NODES or on_device)):
            z = self._encode(h, torch.detach, s.dim)
            if on_device:
                return nearest_by_cosine(z, k).cpu().numpy()
            return knn(training.require_finite(z.cpu().numpy(), "the embeddings"), k, s.metric)[0]
        sample = self._encode(h[:: max(n // 8192, 1)], torch.detach, s.dim)
        training.require_finite(sample.cpu().numpy(), "the embeddings")
        axes = torch.linalg.eigh(sample.T @ sample).eigenvectors[:, -SEARCH_COMPONENTS:]
        narrow = self._encode(h, lambda z: z @ axes, axes.shape[1]).cpu().numpy()
        start = self.memory.get("neighbours")
        found = knn(
            narrow,
            k,
            s.metric,
            "approx",
            recall=SEARCH_RECALL,
            warm_start=start,
            seed=kernel_seed(rng),
        )[0]
        self.memory["neighbours"] = found
        return found

    def _second_view(self, rng: np.random.Generator) -> tuple[_Propagation, Tensor]:
        s, g = self.settings, self.graph
        if s.view == "attributes":
            return self.topology, self.x * training.to_device(
                rng.random(self.x.shape[1]) >= s.drop_rate, self.device
            )
        if s.view == "diffusion":
            weights = [RESTART * (1 - RESTART) ** hop for hop in range(DIFFUSION_HOPS + 1)]
        elif s.view == "edges":
            src, dst = g.arcs()
            kept = (src <= dst) & (rng.random(len(src)) >= s.drop_rate)
            g = Graph.from_edges(
                src[kept],
                dst[kept],
                None if g.weights is None else g.weights[kept],
                False,
                g.num_nodes,
            )
            weights = list(self.topology.weights)
        else:
            g = graph_of(self._neighbours(rng)) if g.num_nodes > 1 else g
            weights = self._hop_weights(s.view_hops, 0.0)
        return _Propagation(g, weights, self.device), self.x

    def _plan(self, view: _Propagation, nodes: Array | None, rng: np.random.Generator) -> _Plan:
        blocks: list[Block] = []
        for _ in range(self.settings.layers - 1):
            nodes, block = view.sample(nodes, self.settings.fanout, kernel_seed(rng))
            blocks.insert(0, block)
        return _Plan(training.to_device(nodes, self.device), blocks)

    def _dropout(self, x: Tensor, rng: np.random.Generator) -> Tensor:
        if not (rate := self.settings.dropout):
            return x
        kept = rng.random(tuple(x.shape), np.float32) >= rate
        return x * training.to_device(kept, self.device) / (1 - rate)

    @torch.no_grad()
    def batches(self, steps: range, draws: training.Draws) -> Iterator[MLGCLBatch]:
        s, n = self.settings, self.graph.num_nodes
        size = min(s.batch_size or n, n)
        _native.ensure_memory(
            48.0 * size * size, f"the node loss of a batch of {size} (see batch_size)"
        )
        shared = np.random.default_rng([s.seed_, 0, 4, steps.start])  # the same on every worker
        other, other_x = self._second_view(shared)
        order = training.to_device(shared.permutation(n), self.device)
        rngs = [draws(step) for step in steps]
        chosen = [choose_nodes(rng, n, size) for rng in rngs]

        def views(view: _Propagation, x: Tensor, propagated: Tensor | None) -> list[View]:
            """Only the rows that the period's steps read are kept of each propagated matrix."""
            plans = [self._plan(view, nodes, rng) for nodes, rng in zip(chosen, rngs, strict=True)]

            def rows(whole: Tensor) -> list[Tensor]:
                read = (
                    whole if p.sources is None else whole.index_select(0, p.sources) for p in plans
                )
                return list(map(self._dropout, read, rngs))

            true = rows(view(x) if propagated is None else propagated)
            shuffled = (
                rows(view(x.index_select(0, order))) if s.graph_weight else [None] * len(plans)
            )
            return list(map(View, true, shuffled, (p.blocks for p in plans)))

        return map(
            MLGCLBatch, views(self.topology, self.x, self.propagated), views(other, other_x, None)
        )
