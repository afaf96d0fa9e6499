"""The MLGCL estimator: its settings, its two views and their batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graphgait import _native
from graphgait._core import checks, threads
from graphgait._core.checks import Array
from graphgait._core.linalg import row_blocks
from graphgait._core.sampling import sampled_rows
from graphgait.features.encoder_input import agreement
from graphgait.features.nodes import Inputs
from graphgait.graph import Graph
from graphgait.graph.adjacency import Adjacency, Weighting, propagate
from graphgait.models.neural.encoder import Encoder
from graphgait.models.neural.sampling import choose_nodes, kernel_seed, relabel
from graphgait.models.neural.task import Draws, Task, resolve_device, to_device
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
#: The values in a piece of a matrix that is made, or freed, at a time.
PANEL_CELLS = 1 << 24


@dataclass(kw_only=True, eq=False, repr=False)
class MLGCL(Encoder):
    """Embeddings that agree between a graph and the kNN graph of its own embeddings.

    It needs the `train` extra. docs/models.md lists the departures from the paper, "Multi-Level
    Graph Contrastive Learning".

    Args:
        dim, layers: The width of the layers, and their number.
        components: Features are reduced to this many principal components; None keeps them.
        hops, self_weight: The first layer sums `Âʰ X` for h in 1..hops, and `self_weight * X`.
        relu: Whether the layers have Eq. 9's activation.
        orthogonal: Start from orthogonal weights, which keep all distances, in place of Xavier's.
        node_head: Whether a projection comes before the node loss.
        center: Whether the losses compare vectors less their mean.
        normalize: Whether the embeddings have length 1.
        view: The second view: "knn"; the graph with some "edges" or "attributes" dropped; or its
            "diffusion".
        view_hops, k, metric: The kNN view's hops, neighbours and metric.
        search: "exact", "approx", or "auto" for exact up to 20,000 nodes.
        drop_rate: The share that the views "edges" and "attributes" drop.
        rebuild_every: The steps after which the second view is made again.
        dropout: The share of the first layer's inputs that each step sets to zero.
        tau: The temperature τ.
        node_weight, graph_weight: The weights of the two losses; the second is the paper's λ.
        feature_weight: The weight of the loss that keeps a node's own features and its
            neighbours' mean, through a skip connection. Beside it, the other losses count as far
            as linked nodes are alike. 0 is the paper's objective.
        epochs: Optimisation steps; None is 20.
        batch_size: The paper's K. The loss compares all pairs of a batch; None takes every node.
        fanout: Neighbours sampled for each node in the layers after the first.
        optimizer: "adam", or "sgd" with momentum 0.9.
        learning_rate: None is 1 for SGD and 0.001 for Adam.
        patience: Stop once the loss has not improved for this many steps.
        device: "auto" is a CUDA GPU if there is one, else the CPU.
        distributed: Whether every process of torch's default group makes this fit and shares it.
        mixed_precision: Whether training computes its products in bfloat16.
        seed: None takes fresh entropy at each fit.
        num_threads: By default as many as torch uses.
        verbose: Whether to show progress on standard error.

    Attributes:
        losses_: The loss of each step.
        module_: A copy of the trained torch module, from `graphgait.nn`.
        feature_names_: The columns that `transform` matches by name.
        seed_: The seed that was used.

    Example:
        >>> g, x, _ = gg.synthetic.planted_partition(100, 400, classes=2)
        >>> gg.MLGCL(dim=8, epochs=5, seed=0).fit_transform(g, x).shape
        (100, 8)
    """

    dim: int = 512
    layers: int = 1
    components: int | None = 384
    hops: int = 10
    self_weight: float = 0.5
    relu: bool = False
    orthogonal: bool = True
    node_head: bool = False
    center: bool = True
    normalize: bool = True
    view: str = "knn"
    view_hops: int = 2
    k: int = 10
    metric: str = "cosine"
    search: str = "auto"
    drop_rate: float = 0.3
    rebuild_every: int = 10
    dropout: float = 0.0
    tau: float = 1.0
    node_weight: float = 1.0
    graph_weight: float = 0.05
    feature_weight: float = 0.4
    epochs: int | None = None
    batch_size: int | None = 256
    fanout: int = 10
    optimizer: str = "sgd"
    learning_rate: float | None = None

    tag = "MLGCL"

    def check_parameters(self) -> None:
        super().check_parameters()
        for name in ("hops", "view_hops", "k", "rebuild_every", "fanout"):
            checks.count(name, getattr(self, name))
        for name in ("self_weight", "node_weight", "graph_weight", "feature_weight"):
            checks.real(name, getattr(self, name))
        checks.positive("node_weight + graph_weight", self.node_weight + self.graph_weight)
        checks.positive("tau", self.tau)
        checks.real("drop_rate", self.drop_rate, most=1)
        if checks.real("dropout", self.dropout, most=1) == 1:
            raise ValueError("dropout must be below 1")
        checks.choice("view", self.view, VIEWS)
        checks.choice("metric", self.metric, METRICS)
        checks.choice("search", self.search, ("auto", "exact", "approx"))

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
            2 * self._local_components(width),
            self.feature_weight,
        )

    def _local_components(self, width: int) -> int:
        """The leading features that the skip connection carries, for the node and for its
        neighbours. Together they take at most a quarter of the output."""
        return min(width, self.dim // 8) if self.feature_weight else 0

    def _task(self, g: Graph, x: Array, module: Any, weighting: Weighting) -> Task:
        return _Task(self, g, x, module, weighting)


class _Propagation:
    """A normalised adjacency matrix on a device, and the weight of each of its powers."""

    def __init__(self, matrix: Adjacency, weights: Sequence[float], device: torch.device) -> None:
        self.matrix, self.weights, self.device = matrix, weights, device
        if device.type != "cpu":
            self.block = to_device(self.sample(None, 0, 0)[1], device)

    def step(self, x: Tensor) -> Tensor:
        return (
            torch.from_numpy(self.matrix(x.numpy())) if self.device.type == "cpu" else self.block(x)
        )

    def __call__(
        self, x: Tensor, order: Tensor | None = None, rows: Tensor | None = None
    ) -> Tensor:
        """Some rows of the result, for `x` with its rows in this order. A large matrix goes a panel
        of columns at a time, which keeps the temporary ones small."""
        out = x.new_empty(len(x if rows is None else rows), x.shape[1])
        step = 32 * max(PANEL_CELLS // (32 * len(x)), 1)
        for first in range(0, x.shape[1], step):
            panel = x[:, first : first + step]
            panel = panel.contiguous() if order is None else panel.index_select(0, order)
            panel = propagate(self.step, panel, self.weights)
            out[:, first : first + step] = panel if rows is None else panel.index_select(0, rows)
        return out

    def sample(self, targets: Array | None, fanout: int, seed: int) -> tuple[Array | None, Block]:
        """The nodes that the targets read (None for all), and unbiased rows of the matrix."""
        g = self.matrix.graph
        parts: Any
        if targets is None:
            parts = (g.indptr, g.indices, self.matrix.values)
            return None, Block(*parts)
        indptr, arcs = _native.sample_arcs(g.native, targets, fanout, seed, threads.count())
        taken = np.diff(indptr)
        scale = ((g.indptr[targets + 1] - g.indptr[targets]) / taken).astype(np.float32)
        sources, indices = relabel(targets, g.indices[arcs])
        parts = (indptr, indices, self.matrix.values[arcs] * scale.repeat(taken))
        return sources, Block(*parts)


class _Plan(NamedTuple):
    """The nodes that one view's first layer computes in a step, and the later layers' blocks."""

    sources: Tensor | None
    blocks: list[Block]


class _Step(NamedTuple):
    """A step's random generator, and its nodes; None for all."""

    rng: np.random.Generator
    nodes: Array | None


class _Task(Task):
    default_steps = 20

    def __init__(
        self, settings: MLGCL, g: Graph, x: Array, module: MLGCLModel, weighting: Weighting
    ) -> None:
        super().__init__(module, resolve_device(settings.device))
        self.weighting = weighting
        self.settings, self.graph, self.period = settings, g, settings.rebuild_every
        self.default_rate = 1.0 if settings.optimizer == "sgd" else 1e-3
        self.inputs, self.x = Inputs(g, x, weighting), to_device(x, self.device)
        self.topology = _Propagation(
            Adjacency(g, weighting),
            self._hop_weights(settings.hops, settings.self_weight),
            self.device,
        )
        self.own = self.x[:, : settings._local_components(x.shape[1])]

    @cached_property
    def propagated(self) -> Tensor:
        return self.topology(self.x)

    @cached_property
    def near(self) -> Tensor:
        return self.topology.step(self.own.contiguous())

    @cached_property
    def _contrast_weight(self) -> float:
        if not self.settings.feature_weight:
            return 1.0
        return agreement(self.inputs, self.settings._rng(5)).link_weight

    def _local(self, rows: Any) -> Tensor | None:
        """These nodes' local features: their own and their neighbours', each of length 1."""
        if not self.own.numel():
            return None
        return torch.cat([functional.normalize(x[rows]) for x in (self.own, self.near)], dim=1)

    @staticmethod
    def _hop_weights(hops: int, own: float) -> list[float]:
        return [weight / (hops + own) for weight in [own, *[1.0] * hops]]

    def _last_input(self) -> Tensor:
        """What the last layer reads, for all nodes: one layer at a time."""
        h = self.propagated
        for depth in range(self.settings.layers - 1):
            h = self.topology.step(self.module.layer(depth, h))
        return h

    def _output(self, h: Tensor, rows: Any) -> Tensor:
        z = self.module.layer(self.settings.layers - 1, h[rows])
        return self.module.with_skip(z, self._local(rows))

    def _encode(self, h: Tensor, after: Any, width: int) -> Tensor:
        """`after` of the encoder's output, a block of rows at a time."""
        out = h.new_empty(len(h), width)
        for rows in row_blocks(len(h), self.settings.dim):
            out[rows] = after(self._output(h, rows))
        return out

    @torch.no_grad()
    def embed(self) -> Array:
        s = self.settings
        _native.ensure_memory(4.0 * len(self.x) * s.dim, "the embeddings")
        finish = functional.normalize if s.normalize else torch.detach
        # The inputs move into pieces, each of which is freed as the output takes its place.
        h = self._last_input()
        spans = list(row_blocks(len(h), h.shape[1], PANEL_CELLS))
        pieces = [(h[rows].clone(), self._local(rows)) for rows in spans]
        del h, self.propagated
        vars(self).pop("near", None)
        out = self.x.new_empty(len(self.x), s.dim)
        for span in spans:
            h, local = pieces.pop(0)
            for rows in row_blocks(len(h), s.dim):
                z = self.module.layer(s.layers - 1, h[rows])
                out[span][rows] = finish(
                    self.module.with_skip(z, None if local is None else local[rows])
                )
        return out.cpu().numpy()

    def _neighbours(self, rng: np.random.Generator) -> Array:
        """Eqs. 6 to 8, on the encoder's output."""
        s, h, n = self.settings, self._last_input(), len(self.x)
        k = min(s.k, n - 1)
        on_device = self.device.type != "cpu" and s.metric == "cosine" and n <= DEVICE_SEARCH_NODES
        if s.search == "exact" or (s.search == "auto" and (n <= EXACT_NODES or on_device)):
            z = self._encode(h, torch.detach, s.dim)
            if on_device:
                return nearest_by_cosine(z, k).cpu().numpy()
            return knn(checks.require_finite(z.cpu().numpy(), "the embeddings"), k, s.metric)[0]
        sample = self._output(h, sampled_rows(n, 8192))
        checks.require_finite(sample.cpu().numpy(), "the embeddings")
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
            return self.topology, self.x * to_device(
                rng.random(self.x.shape[1]) >= s.drop_rate, self.device
            )
        if s.view == "diffusion":
            weights = [RESTART * (1 - RESTART) ** hop for hop in range(DIFFUSION_HOPS + 1)]
        elif s.view == "edges":
            src, dst = g.arcs()
            kept = (src <= dst) & (rng.random(len(src)) >= s.drop_rate)
            g = g.with_edges(src[kept], dst[kept], None if g.weights is None else g.weights[kept])
            weights = list(self.topology.weights)
        else:
            g = graph_of(self._neighbours(rng)) if g.num_nodes > 1 else g
            weights = self._hop_weights(s.view_hops, 0.0)
        return _Propagation(Adjacency(g, self.weighting), weights, self.device), self.x

    def _plan(self, view: _Propagation, nodes: Array | None, rng: np.random.Generator) -> _Plan:
        blocks: list[Block] = []
        for _ in range(self.settings.layers - 1):
            nodes, block = view.sample(nodes, self.settings.fanout, kernel_seed(rng))
            blocks.insert(0, block)
        return _Plan(to_device(nodes, self.device), blocks)

    def _dropout(self, x: Tensor, rng: np.random.Generator) -> Tensor:
        if not (rate := self.settings.dropout):
            return x
        kept = rng.random(tuple(x.shape), np.float32) >= rate
        return x * to_device(kept, self.device) / (1 - rate)

    def _views(
        self, view: _Propagation, x: Tensor, order: Tensor, steps: Sequence[_Step]
    ) -> list[View]:
        """One view for each step. Only the rows that they read are kept of a propagated matrix."""
        plans = [self._plan(view, step.nodes, step.rng) for step in steps]

        sources = [plan.sources for plan in plans if plan.sources is not None]
        read = torch.cat(sources) if sources else None

        def by_step(rows: Tensor) -> list[Tensor]:
            each = rows.split(list(map(len, sources))) if sources else [rows] * len(steps)
            return [self._dropout(own, step.rng) for own, step in zip(each, steps, strict=True)]

        if view is self.topology and x is self.x:
            true = by_step(
                self.propagated if read is None else self.propagated.index_select(0, read)
            )
        else:
            true = by_step(view(x, rows=read))
        shuffled: Sequence[Tensor | None] = [None] * len(steps)
        if self.settings.graph_weight:
            shuffled = by_step(view(x, order, read))
        return list(map(View, true, shuffled, (plan.blocks for plan in plans), strict=False))

    @torch.no_grad()
    def batches(self, steps: range, draws: Draws) -> Iterator[MLGCLBatch]:
        n = self.graph.num_nodes
        size = min(self.settings.batch_size or n, n)
        _native.ensure_memory(
            48.0 * size * size, f"the node loss of a batch of {size} (see batch_size)"
        )
        shared = np.random.default_rng([self.settings.seed_, 0, 4, steps.start])  # for every worker
        other, other_x = self._second_view(shared)
        order = to_device(shared.permutation(n), self.device)
        drawn = [_Step(rng, choose_nodes(rng, n, size)) for rng in map(draws, steps)]
        unskipped = self._views(self.topology, self.x, order, drawn)
        first = [
            view._replace(local=self._local(slice(None) if step.nodes is None else step.nodes))
            for view, step in zip(unskipped, drawn, strict=True)
        ]
        pairs = zip(first, self._views(other, other_x, order, drawn), strict=True)
        return iter([MLGCLBatch(*views, self._contrast_weight) for views in pairs])
