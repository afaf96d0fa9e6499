"""An estimator that trains one torch module on prepared features."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from graphgait import _checks, _native, features, training
from graphgait._checks import Array, Matrix
from graphgait.estimators.base import Estimator
from graphgait.graph import Graph


@dataclass(kw_only=True, eq=False, repr=False)
class Encoder(Estimator):
    dim: int
    layers: int
    #: Features are weighted and reduced to this many principal components; None takes them as is.
    components: int | None
    #: Optimisation steps, each on one batch of nodes; None for the model's own choice.
    epochs: int | None
    batch_size: int | None
    #: "adam", or "sgd" with momentum 0.9.
    optimizer: str
    #: None for the model's own choice.
    learning_rate: float | None
    #: Stop once the loss has not improved for this many steps.
    patience: int | None = None

    @abstractmethod
    def _module(self, width: int) -> Any:
        """The untrained module for features of this width."""

    @abstractmethod
    def _task(self, g: Graph, x: Array, module: Any) -> training.Task: ...

    def _check_parameters(self) -> None:
        for name in ("dim", "layers", "components", "batch_size", "patience"):
            if getattr(self, name) is not None or name in ("dim", "layers"):
                _checks.count(name, getattr(self, name))
        _checks.count("epochs", self.epochs or 0, 0)
        _checks.choice("optimizer", self.optimizer, ("adam", "sgd"))
        if self.learning_rate is not None:
            _checks.positive("learning_rate", self.learning_rate)

    @property
    def module_(self) -> Any:
        """A copy of the trained torch module, on the CPU."""
        fitted = self._as_fitted()
        module = fitted._module(features.width(training.section(self.state_, "features.")))
        training.load_arrays(module, training.section(self.state_, "module."))
        return module

    def _fit(self, g: Graph, x: Matrix | None, checkpoint: training.Checkpoint | None) -> Any:
        _native.ensure_memory(4.0 * self.dim * max(g.num_nodes, self.dim), f"a width of {self.dim}")
        state, prepared = features.fit(g, x, self.components, self._rng(1))
        self._keep("features.", state)
        task = self._task(g, prepared, self._module(prepared.shape[1]))
        steps = task.default_steps if self.epochs is None else self.epochs
        rate = self.learning_rate or task.default_rate
        self._train(task, steps, self.optimizer, rate, self.patience, checkpoint)
        return task.embed

    def _transform(self, g: Graph, x: Matrix | None) -> Array:
        prepared = features.transform(training.section(self.state_, "features."), g, x)
        return self._task(g, prepared, self.module_).embed()

    def _check_state(self) -> None:
        _ = self.module_
