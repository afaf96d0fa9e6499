"""A model that trains one torch module on prepared features: devices, checkpoints and DDP."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from graphgait import _native
from graphgait._core import checks, messages, progress, threads
from graphgait._core.atomic import check_writable
from graphgait._core.checks import Array
from graphgait._core.messages import StrPath
from graphgait.data.table import Table, as_matrix
from graphgait.features.retired_inputs import input_fitter
from graphgait.graph import Graph, GraphLike
from graphgait.graph.adjacency import Weighting
from graphgait.models.embedding import Embedding, Fit
from graphgait.models.encoder_state import EncoderState
from graphgait.models.neural import training
from graphgait.models.neural.checkpoint import Checkpoint
from graphgait.models.neural.task import (
    Task,
    load_arrays,
    made_current,
    precision,
    resolve_device,
    to_arrays,
)
from graphgait.storage import store
from graphgait.storage.migrations import parameters as older_parameters


@dataclass(kw_only=True, eq=False, repr=False)
class Encoder(Embedding):
    """The base of GraLSP and MLGCL, which describe these parameters."""

    dim: int
    layers: int
    components: int | None
    epochs: int | None
    batch_size: int | None
    optimizer: str
    learning_rate: float | None
    patience: int | None = None
    device: str = "auto"
    distributed: bool = False
    mixed_precision: bool = False

    run_only = (*Embedding.run_only, "device", "distributed")
    state_type = EncoderState
    _checkpoint = None  # type: Checkpoint | None

    @abstractmethod
    def _module(self, width: int) -> Any:
        """The untrained module for features of this width."""

    @abstractmethod
    def _task(self, g: Graph, x: Array, module: Any, weighting: Weighting) -> Task: ...

    def _untrained(self, x: Array) -> Any:
        """The module from which training on these features starts."""
        return self._module(x.shape[1])

    def check_parameters(self) -> None:
        super().check_parameters()
        for name in ("dim", "layers", "components", "batch_size", "patience"):
            if getattr(self, name) is not None or name in ("dim", "layers"):
                checks.count(name, getattr(self, name))
        checks.count("epochs", self.epochs or 0, 0)
        checks.choice("optimizer", self.optimizer, ("adam", "sgd"))
        if self.learning_rate is not None:
            checks.positive("learning_rate", self.learning_rate)

    def fit(
        self,
        g: GraphLike,
        x: Any = None,
        *,
        align_to: Embedding | None = None,
        checkpoint: StrPath | None = None,
    ) -> Self:
        """Trains on the undirected graph and its features, and returns this model.

        Args:
            g, x, align_to: As for `Embedder.fit`. Missing features are derived from the graph.
            checkpoint: A file in which training keeps its state, and from which it resumes.

        Example:
            >>> g, x, _ = gg.synthetic.planted_partition(100, 400, classes=2)
            >>> len(gg.GraLSP(epochs=5).fit(g, x, checkpoint="run.ckpt").losses_)
            5
        """
        self._learn(g, x, align_to, self._resuming(checkpoint), embed=False)
        return self

    def fit_transform(
        self,
        g: GraphLike,
        x: Any = None,
        *,
        align_to: Embedding | None = None,
        checkpoint: StrPath | None = None,
    ) -> Array:
        """Trains, and returns float32 embeddings; row `i` is node `g.ids[i]`.

        Args:
            g, x, align_to, checkpoint: As for `fit`.

        Example:
            >>> gg.MLGCL(dim=4, epochs=1).fit_transform(gg.Graph.from_edges([0, 1], [1, 2])).shape
            (3, 4)
        """
        return self._learn(g, x, align_to, self._resuming(checkpoint), embed=True)

    @property
    def losses_(self) -> list[float]:
        """The loss of each step."""
        return self.state_.losses.tolist()

    @property
    def module_(self) -> Any:
        """A copy of the trained torch module, on the CPU."""
        return self._as_fitted()._trained_module(self.state_)

    def _trained_module(self, state: EncoderState) -> Any:
        module = self._module(state.input_width)
        load_arrays(module, state.module)
        return module

    def _check_state(self) -> None:
        _ = self.module_

    def _resuming(self, path: StrPath | None) -> Self:
        """A draft with the checkpoint's seed if it has none.

        All workers get the first one's seed and checkpoint, since they may share no folder.
        """
        device = resolve_device(self.device)
        if self.distributed and not torch.distributed.is_initialized():
            raise ValueError("distributed=True needs torch.distributed.init_process_group first")
        checkpoint = None
        if path is not None and not (self.distributed and torch.distributed.get_rank()):
            check_writable(path)
            checkpoint = Checkpoint.at(path)
        draft = self._draft(checkpoint.seed if checkpoint and self.seed is None else self.seed)
        shared: list[Any] = [draft.seed_, checkpoint]
        if self.distributed:
            with made_current(device):
                torch.distributed.broadcast_object_list(shared)
        draft.seed_, draft._checkpoint = shared
        return draft

    def _run[Result](self, work: Callable[[], Result], blas: bool = True) -> Result:
        """Whatever modes the caller has put torch in, and with threads that share their cores."""
        count = self.num_threads or min(torch.get_num_threads(), threads.count())
        device = resolve_device(self.device)  # here, since each thread has a current GPU

        def isolated() -> Result:
            with ExitStack() as stack:
                if (before := torch.get_num_threads()) != count:
                    stack.callback(torch.set_num_threads, before)
                    torch.set_num_threads(count)
                if torch.get_default_device().type != "cpu":
                    stack.enter_context(torch.device("cpu"))
                for context in (
                    threads.using(count),
                    threads.sleeping_openmp(),
                    progress.shown(self.verbose),
                    torch.inference_mode(False),
                    torch.enable_grad(),
                    precision(torch.device("cpu"), mixed=False),
                    precision(device, mixed=False),
                    made_current(device),
                ):
                    stack.enter_context(context)
                return work()

        try:
            return threads.safe_after_fork(isolated)
        except torch.cuda.OutOfMemoryError as error:
            raise MemoryError(
                "the GPU ran out of memory; lower batch_size, components or dim, or use the CPU"
            ) from error

    def _generator(self) -> torch.Generator:
        return torch.Generator().manual_seed(int(self._rng(0).integers(2**63)))

    def _run_hash(self, g: Graph, table: Table | None, parameters: dict[str, Any]) -> str:
        """What a checkpoint belongs to."""
        run = {
            **parameters,
            "model": type(self).__name__,
            "seed": self.seed_,
            "workers": torch.distributed.get_world_size() if self.distributed else 1,
            "graph": g.view().fingerprint(),
        }
        x = None if table is None else as_matrix(table)
        arrays = [] if x is None else [x.data, x.indices, x.indptr] if checks.is_sparse(x) else [x]
        return store.checksum(run, {str(place): array for place, array in enumerate(arrays)})

    def _joining(self, checkpoint: Checkpoint, g: Graph, table: Table | None) -> Checkpoint:
        """The checkpoint of this run. An older run goes on with the defaults that it began with."""
        for hashed, meant in older_parameters.of_checkpoint(
            checkpoint.version, self.tag, self.fitted_with_, self._defaults()
        ):
            if self._run_hash(g, table, hashed) == checkpoint.run:
                self.set_params(**meant).fitted_with_ = meant
                return checkpoint
        return checkpoint.for_run(self._run_hash(g, table, self.fitted_with_), self.seed_)

    def _fit(self, g: Graph, table: Table | None) -> Fit:
        g, checkpoint = g.to_undirected(), self._checkpoint
        _native.ensure_memory(4.0 * self.dim * max(g.num_nodes, self.dim), f"a width of {self.dim}")
        if checkpoint is not None:
            checkpoint = self._joining(checkpoint, g, table)
        fit_input = input_fitter(checkpoint.version if checkpoint else None)
        start = fit_input(g, table, self.components, self._rng(1))
        task = self._task(g, start.x, self._untrained(start.x), start.weighting)
        schedule = training.Schedule(
            steps=task.default_steps if self.epochs is None else self.epochs,
            optimizer=self.optimizer,
            learning_rate=self.learning_rate or task.default_rate,
            seed=self.seed_,
            patience=self.patience,
            mixed_precision=self.mixed_precision,
            distributed=self.distributed,
        )
        losses = training.train(task, schedule, checkpoint)
        state = EncoderState(
            preparation=start.preparation,
            derived=start.derived,
            weighting=start.weighting,
            module=to_arrays(task.module.state_dict()),
            losses=np.array(losses),
        )
        return state, lambda: self._embedded(task.embed, g, start.x, state)

    def _transform(self, g: Graph, table: Table | None, same_nodes: bool | None) -> Array:
        g, state = g.to_undirected(), self.state_
        x = state.inputs(g, table, same_nodes)
        return self._embedded(
            lambda: self._task(g, x, self.module_, state.weighting).embed(), g, x, state
        )

    def _embedded(
        self, embed: Callable[[], Array], g: Graph, x: Array, state: EncoderState
    ) -> Array:
        """The result of `embed`, or the same from the CPU if the GPU cannot hold all nodes."""
        try:
            return embed()
        except torch.cuda.OutOfMemoryError:
            messages.warn("the GPU cannot hold the rows of all nodes, so the CPU embeds them")
        on_cpu = copy.copy(self).set_params(device="cpu")
        return on_cpu._task(g, x, self._trained_module(state), state.weighting).embed()
