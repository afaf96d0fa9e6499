"""A small network that corrects given logits. Both tasks end in one.

scikit-learn's cannot start from given logits, and its trees cannot be stored as plain arrays.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphgait._core.checks import Array
from graphgait.storage.records import Record

HIDDEN = 64
#: Takes logits and their targets. Gives the gradient of each row's loss in its logits.
LossGradient = Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Standardizer(Record, tag="standardizer"):
    """Standard scores, clipped so that an odd row cannot go far beyond those that were seen."""

    centre: Array
    scale: Array
    limit: float = 8.0

    def __post_init__(self) -> None:
        self.require_shapes(centre=(None,), scale=self.centre.shape)

    @classmethod
    def fit(cls, x: Array) -> Standardizer:
        """Fits the centres and scales of these rows. A constant column becomes 0."""
        centre, spread = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
        scale = 1 / np.where(spread > 1e-6, spread, np.inf)
        return cls(centre.astype(np.float32), scale.astype(np.float32))

    @property
    def width(self) -> int:
        """The columns that it reads."""
        return len(self.centre)

    def __call__(self, x: Array) -> Array:
        scores = x - self.centre
        scores *= self.scale
        return scores.clip(-self.limit, self.limit, out=scores)


@dataclass(frozen=True, eq=False)
class Network(Record, tag="network"):
    """One hidden layer of rectified units, beside a linear map."""

    hidden_weights: Array
    hidden_bias: Array
    output_weights: Array
    skip_weights: Array
    bias: Array

    def __post_init__(self) -> None:
        self.require_shapes(skip_weights=(None, None), hidden_bias=(None,))
        (inputs, outputs), hidden = self.skip_weights.shape, len(self.hidden_bias)
        self.require_shapes(
            hidden_weights=(inputs, hidden), output_weights=(hidden, outputs), bias=(outputs,)
        )

    @property
    def num_inputs(self) -> int:
        """The columns that it reads."""
        return len(self.skip_weights)

    def scaled(self, factor: float) -> Network:
        """With its outputs times a factor."""
        outputs = (self.output_weights, self.skip_weights, self.bias)
        return Network(
            self.hidden_weights, self.hidden_bias, *(np.float32(factor) * o for o in outputs)
        )

    def hidden(self, x: Array) -> Array:
        """The hidden units."""
        units = x @ self.hidden_weights
        units += self.hidden_bias
        return np.maximum(units, 0, out=units)

    def __call__(self, x: Array, hidden: Array | None = None) -> Array:
        hidden = self.hidden(x) if hidden is None else hidden
        return hidden @ self.output_weights + x @ self.skip_weights + self.bias


class Trainer:
    """Adam, from a network that corrects nothing. The result is a running mean of the weights."""

    def __init__(
        self,
        x: Array,
        logits: Array,
        targets: Array,
        loss_gradient: LossGradient,
        rng: np.random.Generator,
        hidden: int = HIDDEN,
    ) -> None:
        self.x, self.logits, self.targets = x, logits, targets
        self.loss_gradient, self.rng = loss_gradient, rng
        inputs, outputs = x.shape[1], logits.shape[1]
        self.shapes = [
            (inputs, hidden),
            (hidden,),
            (hidden, outputs),
            (inputs, outputs),
            (outputs,),
        ]
        self.cuts = np.cumsum([np.prod(shape) for shape in self.shapes])
        # Each is one flat array, so that a step is a few calls.
        flat = np.zeros((4, self.cuts[-1]), np.float32)
        self.weights, self.gradient, self.momentum, self.squares = flat
        self.layers, self.layer_gradients = self._split(self.weights), self._split(self.gradient)
        self.layers[0][:] = rng.standard_normal((inputs, hidden)) / np.sqrt(inputs)
        self.mean, self.steps = self.weights.copy(), 0
        #: It reads the weights as they change, and never leaves the trainer.
        self.current = Network(*self.layers)

    def _split(self, flat: Array) -> list[Array]:
        """Views of a flat array, in the order of a `Network`'s fields."""
        pieces = zip(np.split(flat, self.cuts[:-1]), self.shapes, strict=True)
        return [piece.reshape(shape) for piece, shape in pieces]

    def network(self) -> Network:
        """The result so far."""
        return Network(*self._split(self.mean.copy()))

    def train(self, rows: Array, batch: int, rate: float, decay: float = 0.0) -> None:
        """One pass over these rows."""
        for chosen in np.array_split(self.rng.permutation(rows), -(-len(rows) // batch)):
            self._find_gradient(chosen)
            self.steps += 1
            self.momentum += np.float32(0.1) * (self.gradient - self.momentum)
            self.squares += np.float32(0.01) * (np.square(self.gradient) - self.squares)
            unbiased = (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
            self.weights *= np.float32(1 - rate * decay)
            self.weights -= (
                np.float32(rate * unbiased) * self.momentum / np.sqrt(self.squares + 1e-12)
            )
            self.mean += np.float32(4 / (self.steps + 3)) * (self.weights - self.mean)

    def _find_gradient(self, rows: Array) -> None:
        x, network = self.x[rows], self.current
        hidden = network.hidden(x)
        logits = self.logits[rows] + network(x, hidden)
        at_output = self.loss_gradient(logits, self.targets[rows]) / len(rows)
        at_hidden = at_output @ network.output_weights.T
        at_hidden *= hidden > 0
        hidden_weights, hidden_bias, output_weights, skip_weights, bias = self.layer_gradients
        np.matmul(x.T, at_hidden, out=hidden_weights)
        np.matmul(hidden.T, at_output, out=output_weights)
        np.matmul(x.T, at_output, out=skip_weights)
        hidden_bias[:], bias[:] = at_hidden.sum(axis=0), at_output.sum(axis=0)
