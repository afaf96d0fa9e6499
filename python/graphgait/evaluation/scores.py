"""The result of an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Scores:
    """Each metric's value in each run, and how they were obtained.

    Args:
        protocol: The splits and the probe, in words.
        runs: For each metric, its value in each run.
        baselines: The scores of simple methods on the same splits, by name.
        groups: The scores of parts of the test, such as each relation, by name.

    Example:
        >>> print(gg.evaluation.Scores("by hand", {"accuracy": [0.7, 0.9]}))
        accuracy: 0.8000 +/- 0.1000
        protocol: by hand
    """

    protocol: str
    runs: dict[str, list[float]]
    baselines: dict[str, Scores] = field(default_factory=dict)
    groups: dict[str, Scores] = field(default_factory=dict)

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

    def _shown(self, metric: str) -> str:
        if metric not in self.runs:
            return "-"
        spread = f" +/- {self.std(metric):.4f}" if len(self.runs[metric]) > 1 else ""
        return f"{self.mean(metric):.4f}{spread}"

    def __str__(self) -> str:
        rows = [(name, self, name) for name in self.runs]
        rows += [(f"{rows[0][0]} of {name}", own, rows[0][0]) for name, own in self.groups.items()]
        columns = [[f"{title}:" for title, *_ in rows], [own._shown(m) for _, own, m in rows]]
        if self.baselines:
            columns = [["", *columns[0]], ["model", *columns[1]]]
            columns += [
                [name, *(own.baselines[name]._shown(metric) for _, own, metric in rows)]
                for name in self.baselines
            ]
            columns = [
                [cell.ljust(max(map(len, cells)) + 1) for cell in cells] for cells in columns
            ]
        lines = (" ".join(row).rstrip() for row in zip(*columns, strict=True))
        return "\n".join([*lines, f"protocol: {self.protocol}"])


def collect(protocol: str, runs: Sequence[dict[str, float]]) -> Scores:
    """From each run's metrics, without those that some run leaves undefined."""
    values = {name: [float(run[name]) for run in runs] for name in runs[0]}
    return Scores(protocol, {name: v for name, v in values.items() if not np.isnan(v).any()})


def compared(
    protocol: str, model: Sequence[dict[str, float]], baselines: dict[str, list[dict[str, float]]]
) -> Scores:
    """A model's runs beside those of some baselines."""
    others = {name: collect(protocol, runs) for name, runs in baselines.items()}
    return Scores(protocol, collect(protocol, model).runs, others)
