"""A numeric target on the scale on which it is learned, and back."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from graphgait._core.checks import Array
from graphgait.features.scaling import Scaling
from graphgait.storage.records import Record

#: A prediction is the mean over the residuals at these quantiles (Duan's smearing estimate).
SMEARING = (np.arange(24) + 0.5) / 24


@dataclass(frozen=True, eq=False)
class TargetScale(Record, tag="target_scale"):
    """Standard scores, of the logarithm if the target is skewed."""

    scaling: Scaling
    #: If no target was below 0, no answer is below half of the least.
    floor: float | None
    #: The held-out residuals on this scale, ascending.
    residuals: Array

    @classmethod
    def fit(cls, values: Array) -> TargetScale:
        """Without residuals."""
        floor = float(values.min()) / 2
        return cls(Scaling.fit(values[:, None]), floor if floor >= 0 else None, np.zeros(1))

    def scores(self, values: Array) -> Array:
        """A column to learn from, with its outliers clipped."""
        return self.scaling.apply(values[:, None].copy(), slice(1)).astype(np.float32)

    def calibrated(self, values: Array, held_out: Array) -> TargetScale:
        """With the residuals of these targets from their held-out scores."""
        unbounded = replace(self.scaling, low=np.full(1, -np.inf), high=np.full(1, np.inf))
        return replace(
            self,
            residuals=np.sort(replace(self, scaling=unbounded).scores(values)[:, 0] - held_out),
        )

    def _values(self, scores: Array) -> Array:
        own = self.scaling
        values = scores.astype(float) / own.scale + own.centre
        values = np.sinh(values.clip(-700, 700)) * own.softness if own.softness[0] else values
        return values if self.floor is None else values.clip(min=self.floor)

    def mean(self, scores: Array) -> Array:
        """The predictions for these scores."""
        shifts = np.quantile(self.residuals, SMEARING).clip(
            *np.quantile(self.residuals, [0.05, 0.95]) * 2
        )
        return sum(self._values(scores + shift) for shift in shifts) / len(shifts)  # type: ignore[return-value]

    def interval(self, scores: Array, level: float) -> tuple[Array, Array]:
        """Conformal: each end is a quantile of the residuals. Where they are too few to have it,
        the outermost is widened as Student's t would be."""
        count, tail = len(self.residuals), (1 - level) / 2
        low, high = np.quantile(self.residuals, [tail, 1 - tail], method="weibull")
        if tail < 1 / (count + 1):
            reach = special.stdtrit(count - 1, tail) / special.stdtrit(count - 1, 1 / (count + 1))
            low, high = (low + high) / 2 + np.array([-1, 1]) * reach * max(
                (high - low) / 2, 1 / count
            )
        return self._values(scores + low), self._values(scores + high)
