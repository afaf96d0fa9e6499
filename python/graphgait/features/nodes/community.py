"""What a node's surroundings are about: its features, smoothed over many steps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphgait._core import linalg
from graphgait._core.checks import Array
from graphgait.features.nodes.base import Inputs, Part

#: The mean over walks of up to 13 steps, `(0.025, *[0.1] * 13)`, with its Chebyshev series cut
#: after degree 8. At no eigenvalue of Â do the two differ by more than 0.005.
HOPS = (0.0257, 0.0739, 0.0645, 0.4219, 0.3715, -0.9152, -0.6, 1.1156, 0.7625)


@dataclass(frozen=True, eq=False)
class Community(Part, tag="part.community"):
    """`Σ hops[h] · Âʰ X`, filtered, in rows of length 1.

    Each direction keeps the share of its variance that stands above the median direction's, as in
    a Wiener filter. What is left is where whole regions agree, which is also what contrastive
    training against a kNN view finds.
    """

    name = "community"
    uses_features = True

    hops: tuple[float, ...]
    axes: Array

    def __post_init__(self) -> None:
        self.require_shapes(axes=(None, None))

    @classmethod
    def fit(cls, inputs: Inputs, width: int, rng: np.random.Generator) -> tuple[Self, Array]:
        columns = min(inputs.features.shape[1], 2 * width)
        smoothed = inputs.steps.symmetric(inputs.features, columns, HOPS)
        sizes, axes = linalg.main_directions(linalg.unit_rows(inputs.sample(smoothed)), columns)
        noise = np.median(sizes) * min(columns / 64, 1)
        gains = (1 - noise / sizes.clip(min=1e-12)).clip(min=0)
        kept = max(min(np.count_nonzero(gains), width), 1)
        part = cls(HOPS, np.ascontiguousarray((axes * gains)[:, :kept], np.float32))
        return part, part._projected(smoothed)

    def transform(self, inputs: Inputs) -> Array:
        return self._projected(inputs.steps.symmetric(inputs.features, len(self.axes), self.hops))

    def _projected(self, smoothed: Array) -> Array:
        def rows_of(rows: slice) -> Array:
            return linalg.unit_rows(linalg.widened(smoothed[rows]) @ self.axes)

        return linalg.by_blocks(len(smoothed), self.width, rows_of, compact=True)

    @property
    def width(self) -> int:
        return self.axes.shape[1]
