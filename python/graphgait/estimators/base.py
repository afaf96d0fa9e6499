"""What all estimators share: input, seeds, saving and loading."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from graphgait import _checks, progress, training
from graphgait._checks import Array, Matrix
from graphgait.graph import Graph, GraphLike, as_graph
from graphgait.io import store
from graphgait.io.atomic import StrPath, check_writable
from graphgait.linalg import row_blocks

#: Parameters that say where and how to run, not what to learn. They are not stored.
_RUN_ONLY = ("device", "verbose", "distributed")


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator, ABC):
    """A fitted estimator holds plain arrays, in `state_`, so it pickles and saves on any device."""

    #: None takes fresh entropy at each fit; the seed that was used is `seed_`.
    seed: int | None = None
    #: "auto" is a CUDA GPU if there is one, else the CPU.
    device: str = "auto"
    #: Whether to show progress on standard error.
    verbose: bool = False
    #: Whether every process of torch's default group makes this fit, sharing the training.
    distributed: bool = False
    #: Whether training computes its products in bfloat16.
    mixed_precision: bool = False

    classes: ClassVar[dict[str, type[Estimator]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        Estimator.classes.setdefault(cls.__name__, cls)

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _fit(self, g: Graph, x: Matrix | None, checkpoint: training.Checkpoint | None) -> Any:
        """Fills `state_`, and returns the function that embeds this graph."""

    @abstractmethod
    def _transform(self, g: Graph, x: Matrix | None) -> Array: ...

    def fit(self, g: GraphLike, x: Any = None, *, checkpoint: StrPath | None = None) -> Self:
        """Learns from the undirected graph and its features; row `i` of `x` is node `g.ids[i]`.

        With `x=None` the features are a PyG `Data`'s own, or are derived from the graph. With
        `checkpoint`, training keeps its state in that file and resumes from it.
        """
        with self._running():
            self._fit_whole(g, x, checkpoint)
        return self

    def fit_transform(
        self, g: GraphLike, x: Any = None, *, checkpoint: StrPath | None = None
    ) -> Array:
        """Fits, and returns float32 embeddings; row `i` is node `g.ids[i]`."""
        with self._running():
            return training.require_finite(self._fit_whole(g, x, checkpoint)(), "the embeddings")

    def transform(self, g: GraphLike, x: Any = None) -> Array:
        """Embeds a graph without refitting: any graph with the same features, or, after a fit
        without features, the same graph grown. Named columns are matched by name."""
        fitted = self._as_fitted()
        if self.feature_names_ and (names := _column_names(x)):
            x = _by_name(x, names, self.feature_names_)
        with self._running():
            return training.require_finite(fitted._transform(*_inputs(g, x)), "the embeddings")

    @contextmanager
    def _running(self) -> Iterator[None]:
        token = _checks.default_threads.set(torch.get_num_threads())
        try:
            with progress.shown(self.verbose):
                yield
        finally:
            _checks.default_threads.reset(token)

    def _fit_whole(self, g: GraphLike, x: Any, path: StrPath | None) -> Any:
        """Fits a copy, so that a failure or an interrupt leaves this estimator as it was."""
        draft = type(self)(**self.get_params())
        draft._check_parameters()
        training.resolve_device(self.device)
        graph, features = _inputs(g, x)
        seed = [
            _checks.resolve_seed(
                training.Checkpoint.seed_in(path) if self.seed is None else self.seed
            )
        ]
        if self.distributed:
            if not torch.distributed.is_initialized():
                raise ValueError(
                    "distributed=True needs torch.distributed.init_process_group first"
                )
            torch.distributed.broadcast_object_list(seed)
        draft.seed_, draft.state_, draft.losses_ = seed[0], {}, []
        draft.feature_names_ = _column_names(x)
        draft.fitted_with_ = {k: v for k, v in self.get_params().items() if k not in _RUN_ONLY}
        checkpoint = None
        if path is not None:
            check_writable(path)
            checkpoint = training.Checkpoint(path, draft._run_hash(graph, features))
        with torch.enable_grad():
            embed = draft._fit(graph, features, checkpoint)
        self.__dict__.update(draft.__dict__)
        return embed

    def _run_hash(self, g: Graph, x: Matrix | None) -> str:
        workers = torch.distributed.get_world_size() if self.distributed else 1
        run = {
            **self.fitted_with_,
            "seed": self.seed_,
            "workers": workers,
            "graph": g.fingerprint(),
        }
        arrays = [] if x is None else [x.data, x.indices, x.indptr] if _checks.is_sparse(x) else [x]
        return store.checksum(
            {**run, "model": type(self).__name__}, {str(i): a for i, a in enumerate(arrays)}
        )

    def _as_fitted(self) -> Self:
        """This estimator with the parameters of its fit, whatever has been set since."""
        if not hasattr(self, "state_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit or load")
        fitted = type(self)()
        fitted.__dict__.update(self.__dict__ | self.fitted_with_)
        return fitted

    def _keep(self, prefix: str, arrays: dict[str, Array]) -> None:
        self.state_ |= {prefix + name: array for name, array in arrays.items()}

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed_, 0, purpose])

    def _generator(self) -> torch.Generator:
        return torch.Generator().manual_seed(int(self._rng(0).integers(2**63)))

    def _train(
        self,
        task: training.Task,
        steps: int,
        optimizer: str,
        rate: float,
        patience: int | None,
        checkpoint: training.Checkpoint | None,
    ) -> None:
        schedule = training.Schedule(
            steps, optimizer, rate, self.seed_, patience, self.mixed_precision, self.distributed
        )
        self.losses_ = training.train(task, schedule, checkpoint)
        self._keep("module.", training.to_arrays(task.module.state_dict()))

    def save(self, path: StrPath) -> None:
        """Writes the parameters and the learned arrays; never a pickle."""
        self._as_fitted()
        description = {
            "model": type(self).__name__,
            "parameters": self.fitted_with_,
            "seed": self.seed_,
            "feature_names": self.feature_names_,
        }
        store.save(path, "model", description, {**self.state_, "losses": np.array(self.losses_)})

    @classmethod
    def load(cls, path: StrPath, device: str = "auto") -> Self:
        with store.opened(path, "model") as (_, description, arrays):
            model = Estimator.classes[description["model"]](
                **description["parameters"], device=device
            )
            if not isinstance(model, cls):
                raise ValueError(f"this file holds a {description['model']}, not a {cls.__name__}")
            model._check_parameters()
            model.fitted_with_, model.seed_ = (
                description["parameters"],
                _checks.resolve_seed(description["seed"]),
            )
            model.feature_names_ = description.get("feature_names", [])
            model.state_ = training.section(arrays, "")
            model.losses_ = model.state_.pop("losses").tolist()
            model._check_state()
            return model

    @abstractmethod
    def _check_state(self) -> None:
        """Fails if a loaded state does not fit the parameters."""


def load_model(path: StrPath, device: str = "auto") -> Estimator:
    """Opens a saved estimator of any kind."""
    return Estimator.load(path, device)


def _column_names(x: Any) -> list[str]:
    """Those of a data frame or a file's table, if they are text and tell the columns apart."""
    names = list(getattr(x, "columns", ()))
    return names if len({name for name in names if isinstance(name, str)}) == len(names) else []


def _by_name(x: Any, names: list[str], wanted: list[str]) -> Any:
    places = {name: place for place, name in enumerate(names)}
    if missing := [name for name in wanted if name not in places]:
        raise ValueError(
            f"this model was fitted on {len(missing)} column(s) that the features lack, such as "
            f"{missing[0]!r}; theirs start {names[:3]}"
        )
    return x if names == wanted else np.asarray(x)[:, [places[name] for name in wanted]]


def _inputs(g: GraphLike, x: Any) -> tuple[Graph, Matrix | None]:
    if x is None and _checks.is_instance(g, "torch_geometric.data", "Data"):
        x = g.x
    graph = as_graph(g).to_undirected()
    if graph.num_nodes == 0:
        raise ValueError("the graph has no nodes")
    if x is None:
        return graph, None
    x = _checks.matrix("x", x)
    if x.shape[0] != graph.num_nodes:
        raise ValueError(f"x has {x.shape[0]} rows, but the graph has {graph.num_nodes} nodes")
    values = x.data[:, None] if _checks.is_sparse(x) else x
    for block in row_blocks(*values.shape):
        if not (finite := np.isfinite(values[block])).all():
            row = block.start + finite.all(axis=1).argmin()
            row = np.searchsorted(x.indptr, row, side="right") - 1 if _checks.is_sparse(x) else row
            raise ValueError(f"row {row} of x (node {graph.ids[row]}) holds NaN or infinity")
    return graph, x
