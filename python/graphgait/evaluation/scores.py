"""The result of an evaluation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scores:
    """Each metric's value in each run, and how they were obtained.

    Args:
        protocol: The splits and the probe, in words.
        runs: For each metric, its value in each run.

    Example:
        >>> print(gg.evaluation.Scores("by hand", {"accuracy": [0.7, 0.9]}))
        accuracy: 0.8000 +/- 0.1000
        protocol: by hand
    """

    protocol: str
    runs: dict[str, list[float]]

    def mean(self, metric: str) -> float:
        """The mean over the runs.

        Args:
            metric: A key of `runs`.

        Example:
            >>> gg.evaluation.Scores("by hand", {"auc": [0.0, 1.0]}).mean("auc")
            0.5
        """
        return float(np.mean(self.runs[metric]))

    def std(self, metric: str) -> float:
        """The standard deviation over the runs.

        Args:
            metric: A key of `runs`.

        Example:
            >>> gg.evaluation.Scores("by hand", {"auc": [0.0, 1.0]}).std("auc")
            0.5
        """
        return float(np.std(self.runs[metric]))

    def __str__(self) -> str:
        lines = [
            f"{name}: {self.mean(name):.4f}"
            + (f" +/- {self.std(name):.4f}" if len(runs) > 1 else "")
            for name, runs in self.runs.items()
        ]
        return "\n".join([*lines, f"protocol: {self.protocol}"])


def collect(protocol: str, runs: Sequence[dict[str, float]]) -> Scores:
    """From each run's metrics, without those that some run leaves undefined."""
    values = {name: [float(run[name]) for run in runs] for name in runs[0]}
    return Scores(protocol, {name: v for name, v in values.items() if not np.isnan(v).any()})
