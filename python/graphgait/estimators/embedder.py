"""The default embedding: what a node is, where it sits, and what its surroundings look like."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from graphgait import _checks, _native, derived, features, training
from graphgait._checks import Array, Matrix
from graphgait.estimators.base import Estimator
from graphgait.estimators.mlgcl import EXACT_NODES, MLGCL
from graphgait.estimators.sampling import kernel_seed
from graphgait.graph import Graph, GraphLike
from graphgait.linalg import Adjacency, principal_axes, project, row_blocks, unit_rows
from graphgait.walks import WalkPlan

MAX_DIM = 512
#: Without features, more columns than this add mostly noise.
FEATURELESS_DIM = 256
#: Principal components of the features that are averaged over neighbours, and over communities.
NEIGHBOURS_DIM, COMMUNITY_DIM = 64, 256
POSITION_DIM = 64
COMMUNITY_HOPS = 10
_SAMPLE = 30_000


class Agreement(NamedTuple):
    """How alike the features of linked nodes are. No labels enter."""

    #: The correlation of the features' signal across an edge.
    homophily: float
    #: The same between two neighbours of one node, which is high too where opposites link.
    two_hop: float
    #: The correlation of whole feature rows across an edge, noise included.
    similarity: float


class Weights(NamedTuple):
    """The length of each part of an embedding."""

    features: float
    neighbours: float
    community: float
    position: float
    role: float


def measure(g: Graph, x: Array, variances: Array, rng: np.random.Generator) -> Agreement:
    """From sampled walks of two steps, and the principal components `x`.

    The signal is the leading components, as far as their variance stands above the typical
    component's. Without that correction, noise makes alike neighbours look unlike.
    """
    starts = rng.integers(g.num_nodes, size=_SAMPLE)
    walks = WalkPlan(g, 3, 1, starts, 1, 1, kernel_seed(rng), None, skip_loops=True).native.rows(
        0, _SAMPLE
    )
    walks = walks[walks[:, 1] >= 0]
    # Noise alone spreads sample variances up to this (Marchenko and Pastur).
    edge = (
        np.median(variances)
        * (1 + np.sqrt(len(variances) / min(len(x), features.SAMPLE_ROWS))) ** 2
    )
    count = int(np.clip(np.count_nonzero(variances > edge), 1, 16))
    noise = np.median(variances) / (variances[:count].mean() or 1) if len(variances) >= 8 else 0.0

    def correlation(pairs: Array, columns: int, signal: float = 1.0) -> float:
        if len(pairs) < 2:
            return 0.0
        a, b = (rows - rows.mean(axis=0) for rows in x[:, :columns][pairs.T])
        size = np.sqrt(np.vdot(a, a) * np.vdot(b, b)) * max(signal, 0.05)
        return float(np.clip(np.vdot(a, b) / (size or 1), -1, 1))

    onward = walks[walks[:, 0] != walks[:, 2]]
    return Agreement(
        correlation(walks[:, :2], count, 1 - noise),
        correlation(onward[:, ::2], count, 1 - noise),
        correlation(walks[:5000, :2], x.shape[1]),
    )


def weigh(agreement: Agreement) -> Weights:
    """Smoothing needs homophily. A node's own features then count as far as they are free of
    noise, which shows in how much whole rows agree. Where links join unlike nodes but still follow
    the features, the neighbours' mean stands apart. Positions and roles always have a small part:
    nothing but labels could tell whether they matter."""

    def ramp(value: float, low: float, high: float) -> float:
        return float(np.clip((value - low) / (high - low), 0, 1))

    trust = ramp(agreement.homophily, 0.2, 0.35)
    linked = max(ramp(abs(agreement.homophily), 0.1, 0.25), ramp(agreement.two_hop, 0.04, 0.1))
    own = float(np.clip(3.5 * agreement.similarity, 0.4, 1.5))
    return Weights(
        1 + trust * (own - 1), 0.5 * linked * (1 - trust), trust, 0.1 + 0.15 * trust, 0.1
    )


@dataclass(kw_only=True, eq=False, repr=False)
class Embedder(Estimator):
    """Embeddings for any graph, with or without features, and with nothing to tune.

    Its parts are weighed by how much neighbours' features agree; `report_` tells the outcome.
    See docs/models.md.
    """

    #: None takes the width that the graph and its features fill, up to 512.
    dim: int | None = None
    #: Steps of contrastive training, taken only if neighbours' features agree.
    epochs: int = 20

    def _check_parameters(self) -> None:
        _checks.count("dim", 1 if self.dim is None else self.dim)
        _checks.count("epochs", self.epochs, 0)

    @property
    def report_(self) -> dict[str, float]:
        """The `Agreement`, if there were features, and each part's share of the `Weights`."""
        state = self._as_fitted().state_
        shares = state["weights"] ** 2 / (state["weights"] ** 2).sum()
        measured = Agreement(*state["agreement"].tolist())._asdict() if "agreement" in state else {}
        return measured | Weights(*shares.tolist())._asdict()

    def _check_state(self) -> None:
        _ = self.report_, derived.width(training.section(self.state_, "graph."))

    def _fit(self, g: Graph, x: Matrix | None, checkpoint: training.Checkpoint | None) -> Any:
        rng, state = self._rng(1), self.state_
        if not features.is_informative(x):
            own, both = derived.fit(g, self.dim or FEATURELESS_DIM, rng)
            state["weights"] = np.array(Weights(0, 0, 0, 1, derived.ROLE_WEIGHT))
            self._keep("graph.", own)
            return self._joiner([both], rng)

        own, prepared = features.fit(g, x, max(self.dim or 0, MAX_DIM), rng)
        self._keep("features.", own)
        agreement = measure(g, prepared, own["variances"], rng)
        state |= {
            "agreement": np.array(agreement),
            "weights": np.array(weights := weigh(agreement)),
        }
        parts = []
        if weights.community:
            task = self._community(g, prepared)
            self._train(task, self.epochs, "sgd", 2.0, None, checkpoint)
            parts.append(task.embed())
            del task
        return self._joiner(self._weighted_parts(g, prepared, parts, rng), rng)

    def _transform(self, g: Graph, x: Matrix | None) -> Array:
        if "agreement" not in self.state_:
            return self._joiner(
                [features.transform(training.section(self.state_, "graph."), g, x)]
            )()
        prepared = features.transform(training.section(self.state_, "features."), g, x)
        parts = []
        if Weights(*self.state_["weights"]).community:
            task = self._community(g, prepared)
            training.load_arrays(task.module, training.section(self.state_, "module."))
            parts.append(task.embed())
            del task
        return self._joiner(self._weighted_parts(g, prepared, parts))()

    def _community(self, g: Graph, x: Array) -> training.Task:
        """MLGCL as a refinement: it starts as plain propagation, which is already good."""
        x = np.ascontiguousarray(x[:, :COMMUNITY_DIM])
        mlgcl = MLGCL(
            dim=x.shape[1],
            hops=COMMUNITY_HOPS,
            orthogonal=True,
            self_weight=0.0,
            graph_weight=0.0,
            device=self.device,
        )
        if g.num_nodes > EXACT_NODES:
            mlgcl.rebuild_every = max(self.epochs, 1)
        mlgcl.seed_ = self.seed_
        return mlgcl._task(g, x, mlgcl._module(x.shape[1]))

    def _weighted_parts(
        self, g: Graph, x: Array, community: list[Array], rng: np.random.Generator | None = None
    ) -> list[Array]:
        """All parts at their weights. `x` becomes the first, and `rng` fits those of the graph."""
        weights, own = (
            Weights(*self.state_["weights"].tolist()),
            training.section(self.state_, "graph."),
        )
        parts = [(part, weights.community) for part in community]
        if weights.neighbours:
            mean = Adjacency(g, loops=False, mean=True)(x[:, :NEIGHBOURS_DIM])
            parts.append((unit_rows(mean), weights.neighbours))
        if rng is not None or derived.is_same_graph(own, g):
            position = derived.positions(own, g, POSITION_DIM, rng)
        else:  # an unrelated graph has no place in the fitted one
            position = np.zeros((g.num_nodes, own["position.axes"].shape[1]), np.float32)
        parts += [
            (position, weights.position),
            (derived.roles(own, g, derived.ROLE_DIM, rng), weights.role),
        ]
        if rng is not None:
            self._keep("graph.", own)
        if "features.columns" in self.state_:
            # In counts, the trailing components are mostly chance, and a row's length is its size.
            variances = self.state_["features.variances"]
            x *= (variances / (variances[0] or 1)) ** 0.25
            unit_rows(x)
        return [
            np.multiply(part, weight, out=part) for part, weight in [(x, weights.features), *parts]
        ]

    def _joiner(
        self, parts: list[Array], rng: np.random.Generator | None = None
    ) -> Callable[[], Array]:
        """The parts side by side, or their principal components if they are too wide."""
        n, width, state = len(parts[0]), sum(part.shape[1] for part in parts), self.state_
        dim = self.dim or min(width, MAX_DIM)
        if rng is not None and width > dim:
            sample = np.sort(rng.choice(n, min(n, _SAMPLE), replace=False))
            state["mean"], _, state["axes"] = principal_axes(
                np.hstack([p[sample] for p in parts]), dim, rng
            )

        def join() -> Array:
            _native.ensure_memory(4.0 * n * dim, "the embeddings")
            z = np.zeros((n, dim), np.float32)
            for rows in row_blocks(n, width):
                block = np.hstack([part[rows] for part in parts])
                block = project(block, state["mean"], state["axes"]) if "axes" in state else block
                z[rows, : block.shape[1]] = block
            return z

        return join


def embed(g: GraphLike, x: Any = None, **parameters: Any) -> Array:
    """The recommended embeddings: `Embedder(**parameters).fit_transform(g, x)`."""
    return Embedder(**parameters).fit_transform(g, x)
