"""Where a node sits: where its walks lead."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core import linalg
from graphgait._core.checks import Array
from graphgait.features.nodes.base import Inputs, Part

#: Walks of up to 11 steps. The first two count less, as they mostly tell single edges.
HOPS = (0.0, 0.1, 0.4, *[1.0] * 9)
LOCAL_HOPS = (0.0, 0.0, 0.0, *[1 / 6] * 6)
#: The length of a row's local term, beside the length 1 of the rest.
LOCAL_WEIGHT = 0.1


def _regions(inputs: Inputs, count: int, rng: np.random.Generator) -> Array:
    """Each node's region: one of the `count` largest communities of bounded size, or -1."""
    steps, n = inputs.steps, inputs.graph.num_nodes
    most = 1 if n <= count else -(-3 * n // (2 * count))
    communities = steps.communities(most, rng, inputs.serial_louvain)
    sizes, volumes = np.bincount(communities), np.bincount(communities, steps.degrees)
    largest = np.lexsort((-volumes, -sizes))[:count]
    regions = np.full(len(sizes), -1, np.int32)
    regions[largest] = np.arange(len(largest))
    return regions[communities]


def _random_words(ids: Array, seed: int) -> Array:
    """32 random bits for each id, which depend on the seed and on how the id is written alone."""
    if ids.dtype == object:
        ids = np.array([_number_of(text) for text in node_ids.as_text(ids)], np.int64)
    words = ids.astype(np.uint64) + np.uint64(seed)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's mixing
        words = (words ^ words >> np.uint64(30)) * np.uint64(factor)
    return (words >> np.uint64(32)).astype(np.uint32)


def _number_of(text: str) -> int:
    """An integer id stays itself when a graph gains ids that are text."""
    return (
        int(text)
        if text.isdecimal() and len(text) < 19
        else zlib.crc32(text.encode(errors="replace"))
    )


@dataclass(frozen=True, eq=False)
class Position(Part, tag="part.position"):
    """How much likelier than chance a walk from the node is to be in each region of the graph.

    The logarithm of that is the matrix that DeepWalk factorises, with its columns pooled by
    community. A small random term, smoothed over a few steps, tells apart the groups inside a
    region, and gives a place of its own to each small component, which reaches no region.
    """

    name = "position"
    is_anchored = True

    #: The region of each node of the fitted graph, or -1.
    regions: Array
    #: For each region, 1 over the chance that a long walk is in it.
    odds: Array
    hops: tuple[float, ...]
    axes: Array
    #: A row shorter than this is not scaled up to length 1.
    shortest: float
    local_hops: tuple[float, ...]
    local_axes: Array
    seed: int

    def __post_init__(self) -> None:
        self.require_shapes(
            regions=(None,), axes=(len(self.odds), None), local_axes=(32, self.width)
        )

    @classmethod
    def fit(cls, inputs: Inputs, width: int, rng: np.random.Generator) -> tuple[Self, Array]:
        steps, n = inputs.steps, inputs.graph.num_nodes
        affordable = int(np.clip(2**27 // n // 32 * 32, 256, inputs.regions))
        regions = _regions(inputs, max(affordable, width), rng)
        volumes = np.bincount(regions + 1, steps.degrees)[1:]
        odds = steps.degrees.sum(dtype=np.float64) / np.where(volumes > 1e-20, volumes, np.inf)
        reach = steps.log_marks(regions, odds, HOPS)
        sample = inputs.sample(reach)
        sizes, axes = linalg.main_directions(sample, width)
        # Halfway to equal variances, as factorisations of walk statistics are usually weighted.
        axes = axes * np.where(sizes > 1e-6, sizes.clip(min=1e-6) ** -0.25, 0).astype(np.float32)
        axes = np.pad(axes, ((0, 0), (0, max(min(width, 32) - axes.shape[1], 0))))
        typical = np.sqrt(np.square(sample[:2000] @ axes).sum(axis=1).mean())
        square = np.linalg.qr(rng.standard_normal((max(axes.shape[1], 32), 32))).Q.T
        local_axes = (LOCAL_WEIGHT * square[:, : axes.shape[1]]).astype(np.float32)
        seed = int(rng.integers(2**62))
        part = cls(
            regions, odds, HOPS, axes, 0.05 * float(typical) + 1e-9, LOCAL_HOPS, local_axes, seed
        )
        return part, part._block(inputs, reach)

    def transform(self, inputs: Inputs) -> Array:
        if inputs.known is None:
            return np.zeros((inputs.graph.num_nodes, self.width), np.float32)
        regions = inputs.in_this_graph(self.regions, -1)
        return self._block(inputs, inputs.steps.log_marks(regions, self.odds, self.hops))

    def _block(self, inputs: Inputs, reach: Array) -> Array:
        local = inputs.steps.signs(
            _random_words(inputs.graph.nodes.keys(), self.seed), self.local_hops
        )
        has_edges = inputs.steps.degrees[:, None] > 0

        def rows_of(rows: slice) -> Array:
            place = linalg.unit_rows(linalg.widened(reach[rows]) @ self.axes, self.shortest)
            place += (
                linalg.unit_rows(linalg.widened(local[rows]) * has_edges[rows]) @ self.local_axes
            )
            return linalg.unit_rows(place)

        return linalg.by_blocks(len(reach), self.width, rows_of, len(self.odds), compact=True)

    @property
    def width(self) -> int:
        return self.axes.shape[1]
