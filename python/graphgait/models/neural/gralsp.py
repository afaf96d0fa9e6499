"""The GraLSP estimator: its settings, its batches and its layer-wise inference."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from graphgait import _native
from graphgait._core import checks, progress
from graphgait._core.checks import Array
from graphgait._core.linalg import principal_axes, row_blocks, unit_rows, widened
from graphgait.features.encoder_input import agreement
from graphgait.features.nodes.base import Inputs, sample_of
from graphgait.graph import Graph
from graphgait.graph.adjacency import Weighting, row_sums
from graphgait.models.neural.encoder import Encoder
from graphgait.models.neural.sampling import choose_nodes, kernel_seed, relabel
from graphgait.models.neural.task import Draws, Task, on_device, resolve_device, to_device
from graphgait.nn import GraLSPBatch, GraLSPModel, Neighbourhoods
from graphgait.walks import WalkPlan
from graphgait.walks.anonymous import WalkDistribution, walk_distribution

#: Up to this many nodes, one step over all of them costs less than the mini-batches would.
FULL_BATCH_NODES = 10_000
MINI_BATCH = 1024
#: Negative nodes in a step. All anchors share them, which turns Eq. 13's term into one product.
NEGATIVE_POOL = 128
#: Eq. 3's mean and Eq. 12's triples come from at most this many nodes.
DISTRIBUTION_NODES = 50_000
#: Unless `joint`, these learn at a share of the rate. The node loss would otherwise saturate the
#: gates, and give a few rare patterns all the attention.
SLOWER = {"patterns": 0.5, "attention": 0.05, "gate": 0.05}
#: The least and the greatest share of a node's own components in its target.
OWN_SHARES = (0.2, 0.6)


@dataclass(kw_only=True, eq=False, repr=False)
class GraLSP(Encoder):
    """Embeddings from features aggregated along anonymous walks (Jin, Song and Shi 2020).

    It needs the `train` extra. docs/models.md lists the departures from the paper.

    Args:
        dim: The width of the last layer.
        layers: Their number. One already reaches several hops.
        hidden: The width of all layers but the last.
        components: Features are reduced to this many principal components; None keeps them.
        walk_length, walks_per_node: The paper's l and γ.
        sampled_walks: Of a node's γ walks, those drawn for a layer in a step. Inference uses all.
        pattern_dim: The width of a pattern's embedding; the paper's d'.
        receptive_radius: A fixed number of nodes from each walk, in place of Eq. 9's.
        attention, amplification: Whether to use Eq. 10, and Eq. 11.
        window: Nodes up to this many steps along a walk are a node's context.
        negatives: The weight of Eq. 13's second term.
        noise_power: Negatives are drawn by their degree to this power.
        joint: Whether the node loss trains the pattern table too, and all weights have one rate.
        mu: The weight of the walk loss.
        feature_weight: The weight of the loss that keeps the features' principal components. Beside
            it, the node loss counts as far as linked nodes are alike. 0 is the paper's objective.
        temperature: Divides the inner products of Eq. 13.
        normalize_twice, last_relu: Eqs. 6 and 7 as written.
        epochs: Optimisation steps; None is 50 to 100, and up to 1,000 with mini-batches.
        batch_size: Nodes in a step; None is all up to 10,000 nodes, and 1,024 beyond.
        optimizer: "adam", or "sgd" with momentum 0.9.
        learning_rate: None is 0.005 to 0.02; higher for fewer features, and for fewer steps.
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
        >>> gg.GraLSP(dim=8, epochs=5, seed=0).fit_transform(g, x).shape
        (100, 8)
    """

    dim: int = 32
    layers: int = 1
    hidden: int = 100
    components: int | None = 300
    walk_length: int = 8
    walks_per_node: int = 100
    sampled_walks: int = 4
    pattern_dim: int = 30
    receptive_radius: int | None = None
    attention: bool = True
    amplification: bool = True
    window: int = 5
    negatives: int = 2
    noise_power: float = 0.5
    joint: bool = False
    mu: float = 0.1
    feature_weight: float = 0.4
    temperature: float = 0.5
    normalize_twice: bool = False
    last_relu: bool = False
    epochs: int | None = None
    batch_size: int | None = None
    optimizer: str = "adam"
    learning_rate: float | None = None

    tag = "GraLSP"

    def check_parameters(self) -> None:
        super().check_parameters()
        for name in ("hidden", "walks_per_node", "sampled_walks", "pattern_dim", "window"):
            checks.count(name, getattr(self, name))
        checks.count("walk_length", self.walk_length, 2, _native.MAX_PATTERN_LENGTH)
        checks.count(
            "receptive_radius", 1 if self.receptive_radius is None else self.receptive_radius
        )
        checks.count("negatives", self.negatives, 0)
        checks.real("mu", self.mu)
        checks.real("feature_weight", self.feature_weight)
        checks.real("noise_power", self.noise_power, most=2)
        checks.positive("temperature", self.temperature)

    def _module(self, width: int) -> GraLSPModel:
        return GraLSPModel(
            [width, *[self.hidden] * (self.layers - 1), self.dim],
            _native.pattern_count(self.walk_length),
            self.pattern_dim,
            self.attention,
            self.amplification,
            self.normalize_twice,
            self.last_relu,
            self.negatives,
            self.temperature,
            self.mu,
            self._generator(),
            self.joint,
            self.feature_weight,
        )

    def _untrained(self, x: Array) -> GraLSPModel:
        """The first layer starts on the features' principal axes. The node loss asks only for
        proximity, so it would not find what else they hold, such as a node's role."""
        module = self._module(x.shape[1])
        first: Any = module.layers[0]
        axes = _signed_axes(x, first.own.shape[1], self._rng(4))
        first.around.data[:, : axes.shape[1]] = torch.from_numpy(axes)
        first.own.data[:, : axes.shape[1]] = torch.from_numpy(axes / 2)  # one row is the noisier
        return module

    def _task(self, g: Graph, x: Array, module: Any, weighting: Weighting) -> Task:
        return _Task(self, g, x, module, weighting)


def _signed_axes(x: Array, count: int, rng: np.random.Generator) -> Array:
    """The features' principal axes. An axis has either sign, and rounding is not to choose."""
    sample = sample_of(x)
    sample = sample / (np.abs(sample).max() or np.float32(1))  # or raw features may overflow
    axes = principal_axes(sample, count, rng)[2]
    return axes * np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=0)[None], axis=0))


class _Task(Task):
    def __init__(
        self, settings: GraLSP, g: Graph, x: Array, module: GraLSPModel, weighting: Weighting
    ) -> None:
        super().__init__(module, resolve_device(settings.device))
        self.weighting = weighting
        self.settings, self.graph, self.x = settings, g, x
        length, seed = settings.walk_length, kernel_seed(settings._rng(2))
        self.walks = WalkPlan(g, length, settings.walks_per_node, None, 1, 1, seed, None)
        automatic = g.num_nodes if g.num_nodes <= FULL_BATCH_NODES else MINI_BATCH
        self.batch_size = settings.batch_size or automatic
        #: The features on the device, if every step reads them all.
        self.resident = to_device(x, self.device) if self.batch_size >= g.num_nodes else None
        # Noisier steps need to be more, but a model of fixed size need not see every node.
        self.default_steps = int(100 * np.clip((g.num_nodes / self.batch_size) ** 0.5, 1, 10))
        # The paper's rate is for 300 features. Fewer start with larger weights, further to move.
        self.default_rate = 0.005 * float(np.clip((300 / x.shape[1]) ** 0.5, 1, 4))
        if not settings.joint:
            self.slower = SLOWER
            if self.batch_size >= g.num_nodes:  # steps of little noise can be fewer and longer
                haste = min(2, 0.02 / self.default_rate)
                self.default_steps, self.default_rate = (
                    round(100 / haste),
                    haste * self.default_rate,
                )
        patterns = _native.patterns(length)
        radii = settings.receptive_radius or 2 * length // patterns.max(axis=1)  # Eq. 9
        self.radii = np.minimum(radii, np.count_nonzero(patterns, axis=1)).astype(np.float32)

    @cached_property
    def _distribution(self) -> WalkDistribution:
        s = self.settings
        starts = choose_nodes(s._rng(3), self.graph.num_nodes, DISTRIBUTION_NODES)
        return walk_distribution(
            self.graph, s.walk_length, s.walks_per_node, starts, seed=self.walks.seed
        )

    @cached_property
    def _shares(self) -> Any:
        return checks.csr_parts(self._distribution.per_node, np.float64)

    @cached_property
    def _noise(self) -> Array:
        """Cumulative weights of Eq. 13's negatives."""
        degrees = row_sums(self.graph, self.weighting.relative(self.graph)).astype(np.float64)
        # The ends of a few heavy edges are not to be most of the negatives.
        degrees = degrees.clip(max=10.0 * np.diff(self.graph.indptr))
        return np.cumsum(degrees**self.settings.noise_power)

    @cached_property
    def _feature_targets(self) -> tuple[Array | None, float]:
        """What the feature loss draws each node towards, and the node loss's weight beside it.

        The target is much like the untrained output: the node's principal components, and their
        mean over its surroundings. The node loss draws linked nodes together, which only blurs
        features that differ across edges, so its weight follows their homophily.
        """
        s = self.settings
        if not s.feature_weight:
            return None, 1.0
        axes = _signed_axes(self.x, s.dim, s._rng(4))
        components = self.x @ axes
        components -= components[0].copy()  # constant features are to leave exact zeros
        components /= np.abs(components).max() or 1
        components -= components.mean(axis=0)
        inputs = Inputs(self.graph, self.x, self.weighting)
        alike, similarity = agreement(inputs, s._rng(5))
        # Where neighbours are alike but single rows are noisy, their mean says more than the row.
        own = OWN_SHARES[1] + alike * (np.clip(2 * similarity, *OWN_SHARES) - OWN_SHARES[1])
        hops = (own, *[(1 - own) / 3] * 3)
        width = axes.shape[1]
        targets = np.zeros((len(components), s.dim), np.float32)
        targets[:, :width] = widened(inputs.steps.means(components, width, hops))
        if spare := min(s.dim - width, width):  # few features leave room for the neighbours' mean
            near = inputs.steps.means(components, spare, (0, 1))
            targets[:, width : width + spare] = widened(near)
        return unit_rows(targets), float(alike * OWN_SHARES[1] / own)

    def _neighbourhoods(
        self, targets: Array, sample: tuple[int, int] | None, local: bool
    ) -> tuple[Array | None, Neighbourhoods]:
        """The input nodes of a layer with these targets (None for all), and its terms."""
        owners, members, columns = _native.receptive_terms(
            self.walks.native, targets, sample, self.settings.receptive_radius
        )
        used = np.bincount(columns, minlength=len(self.radii)) > 0
        patterns, kinds = np.flatnonzero(used), (used.cumsum(dtype=np.int32) - 1)[columns]
        inputs, own = None, None if len(targets) == self.graph.num_nodes else targets
        if local:
            (inputs, members), own = relabel(targets, members), np.arange(len(targets))
        terms: Any = (own, owners, members, kinds, patterns, self.radii[patterns])
        return inputs, Neighbourhoods(*terms)

    def _batch(self, rng: np.random.Generator) -> GraLSPBatch:
        s, n = self.settings, self.graph.num_nodes
        chosen = choose_nodes(rng, n, self.batch_size)
        plan = WalkPlan(
            self.graph, s.window + 1, 1, chosen, 1, 1, kernel_seed(rng), None, skip_loops=True
        )
        walks = plan.native.rows(0, plan.num_rows)
        walks = walks[walks[:, -1] >= 0]  # an isolated node has no context
        draws = rng.random(NEGATIVE_POOL) * self._noise[-1]
        nodes = np.concatenate(
            [walks.ravel(), self._noise.searchsorted(draws, "right").clip(max=n - 1)]
        )
        targets: Any = np.arange(n)
        if chosen is not None:
            targets, nodes = relabel(chosen[:0], nodes)
        walks, negatives = nodes[:-NEGATIVE_POOL].reshape(walks.shape), nodes[-NEGATIVE_POOL:]

        wanted, node_weight = self._feature_targets
        if wanted is not None and chosen is not None:
            wanted = wanted[targets]

        hoods: list[Neighbourhoods] = []
        for _ in range(s.layers):
            sample = (s.sampled_walks, kernel_seed(rng))
            inputs, hood = self._neighbourhoods(targets, sample, local=chosen is not None)
            hoods.insert(0, hood)
            targets = targets if inputs is None else inputs
        count = min(self.batch_size, n, MINI_BATCH)
        triples = _native.pattern_triples(
            self._shares, self._distribution.graph_mean, count, kernel_seed(rng)
        )
        x = self.resident if chosen is None else self.x[targets]
        parts: Any = (x, hoods, walks[:, 0], walks[:, 1:], negatives, triples, wanted, node_weight)
        return GraLSPBatch(*parts)

    def batches(self, steps: range, draws: Draws) -> Iterator[GraLSPBatch]:
        return (self._batch(draws(step)) for step in steps)

    @torch.no_grad()
    def embed(self) -> Array:
        """One layer at a time, for a block of nodes at a time, over all γ walks."""
        s, n = self.settings, self.graph.num_nodes
        h = to_device(self.x, self.device) if self.resident is None else self.resident
        blocks = list(row_blocks(n, s.walks_per_node, 1 << 19))
        with progress.bar("embedding", total=s.layers * len(blocks)) as bar:
            for depth, layer in enumerate(self.module.layers):
                out = h.new_empty(n, layer.own.shape[1])
                hoods = (
                    self._neighbourhoods(np.arange(b.start, b.stop), None, False)[1] for b in blocks
                )
                for block, hood in zip(blocks, on_device(hoods, self.device), strict=True):
                    out[block] = self.module.layer(depth, h, hood)
                    bar.update()
                h = out
        return h.cpu().numpy()
