"""What a model minimises: a link function and its loss."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from graphgait._core.checks import Array
from graphgait.storage.records import Record


class Objective(Record, ABC):
    """Logits and targets have a row for each node."""

    @abstractmethod
    def probabilities(self, logits: Array) -> Array:
        """The answers that logits stand for."""

    @abstractmethod
    def row_losses(self, logits: Array, targets: Array) -> Array:
        """Each row's loss."""

    @abstractmethod
    def gradient(self, logits: Array, targets: Array) -> Array:
        """The gradient of each row's loss in its logits."""

    @abstractmethod
    def derivatives(self, logits: Array, targets: Array) -> Array:
        """Each row's curvature, for all outputs alike, and then its gradient."""

    def loss(self, logits: Array, targets: Array) -> float:
        """The sum of the rows' losses."""
        return float(self.row_losses(logits, targets).sum(dtype=np.float64))


@dataclass(frozen=True)
class Huber(Objective, tag="huber"):
    """The squared error of a number, which grows only linearly beyond a limit."""

    limit: float = 1.5

    def probabilities(self, logits: Array) -> Array:
        return logits

    def row_losses(self, logits: Array, targets: Array) -> Array:
        within = self.gradient(logits, targets)
        return (within * (logits - targets - within / 2)).sum(axis=1)

    def gradient(self, logits: Array, targets: Array) -> Array:
        return (logits - targets).clip(-self.limit, self.limit)

    def derivatives(self, logits: Array, targets: Array) -> Array:
        return np.hstack([np.ones_like(logits), self.gradient(logits, targets)])


@dataclass(frozen=True)
class CrossEntropy(Objective, tag="cross_entropy"):
    """The loss of a softmax over the classes; if `multilabel`, of a sigmoid for each class."""

    multilabel: bool

    def probabilities(self, logits: Array) -> Array:
        """Each class's probability."""
        return special.expit(logits) if self.multilabel else special.softmax(logits, axis=1)

    def logits(self, probabilities: Array) -> Array:
        """The reverse of `probabilities`, kept finite."""
        bounded = probabilities.clip(1e-7, 1 - 1e-7)
        return special.logit(bounded) if self.multilabel else np.log(bounded)

    def row_losses(self, logits: Array, targets: Array) -> Array:
        """Each row's loss."""
        if self.multilabel:
            log_partition = np.logaddexp(logits, 0).sum(axis=1)
        else:
            top = logits.max(axis=1)
            log_partition = top + np.log(np.exp(logits - top[:, None]).sum(axis=1))
        return log_partition - np.einsum("ij,ij->i", logits, targets)

    def gradient(self, logits: Array, targets: Array) -> Array:
        """The gradient of each row's loss in its logits."""
        return self.probabilities(logits) - targets

    def derivatives(self, logits: Array, targets: Array) -> Array:
        chances = self.probabilities(logits)
        variances = chances * (1 - chances)
        curvature = variances.max(axis=1) if self.multilabel else variances.sum(axis=1)
        return np.column_stack([curvature, chances - targets])
