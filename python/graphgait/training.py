"""The training loop of every model: devices, progress, checkpoints and data parallelism."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from graphgait import progress
from graphgait._checks import Array
from graphgait.io import store
from graphgait.io.atomic import StrPath

#: Gives a step's random generator, which depends on the seed, the step and the worker alone.
Draws = Callable[[int], np.random.Generator]
#: Ordinary gradients stay far below it. Those of a cosine between near-zero vectors do not.
MAX_GRADIENT_NORM = 10.0


class Task(ABC):
    """One model on one graph."""

    #: Steps between looks at the loss, and between chances of a checkpoint.
    period = 10
    #: The steps and the learning rate, if the user names none.
    default_steps: int
    default_rate: float

    def __init__(self, module: nn.Module, device: torch.device) -> None:
        self.module: Any = module.to(device)
        self.device = device
        #: What one period leaves for the next; it is part of a checkpoint.
        self.memory: dict[str, Array] = {}

    @abstractmethod
    def batches(self, steps: range, draws: Draws) -> Iterator[Any]:
        """One period's batches. The iterator may run ahead, so it must not use the module."""

    @abstractmethod
    def embed(self) -> Array:
        """The embedding of every node."""


def resolve_device(name: str | torch.device) -> torch.device:
    if name == "auto":
        return (
            torch.device("cuda", torch.cuda.current_device())
            if torch.cuda.is_available()
            else torch.device("cpu")
        )
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(
            f"the device {name!r} cannot be used: {str(error).splitlines()[0]}"
        ) from None


def to_device(batch: Any, device: torch.device) -> Any:
    """Arrays and tensors in any nesting of tuples and lists, as tensors on the device."""
    if isinstance(batch, np.ndarray):
        batch = torch.from_numpy(batch if batch.flags.writeable else batch.copy())
    if isinstance(batch, Tensor):
        pin = device.type == "cuda" and batch.device.type == "cpu"
        return (batch.pin_memory() if pin else batch).to(device, non_blocking=pin)
    if isinstance(batch, tuple | list):
        moved = [to_device(item, device) for item in batch]
        return batch._make(moved) if hasattr(batch, "_make") else moved
    return batch


def on_device(batches: Iterator[Any], device: torch.device) -> Iterator[Any]:
    """The batches on the device. A GPU's next batch is sampled while it works on this one."""
    moved = (to_device(batch, device) for batch in batches)
    if device.type == "cpu":
        yield from moved
        return
    context = copy_context()

    def sample() -> Any:
        return context.run(lambda: next(moved, None))

    with ThreadPoolExecutor(1) as sampler:
        coming = sampler.submit(sample)
        while (batch := coming.result()) is not None:
            coming = sampler.submit(sample)
            yield batch


def to_arrays(tensors: dict[str, Tensor], prefix: str = "") -> dict[str, Array]:
    return {prefix + name: t.detach().cpu().numpy().copy() for name, t in tensors.items()}


def section(arrays: dict[str, Array], prefix: str) -> dict[str, Array]:
    """Copies of the arrays whose names start with `prefix`, without it."""
    return {
        name.removeprefix(prefix): a.copy() for name, a in arrays.items() if name.startswith(prefix)
    }


def load_arrays(module: nn.Module, arrays: dict[str, Array]) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})


@dataclass(frozen=True)
class Checkpoint:
    """A file that a run resumes from, and the hash of the settings and data that it belongs to."""

    path: StrPath
    run: str

    @staticmethod
    def seed_in(path: StrPath | None) -> int | None:
        if path is None or not Path(path).exists():
            return None
        with store.opened(path, "checkpoint") as (_, description, _):
            return int(description["seed"])

    def save(
        self, task: Task, optimizer: torch.optim.Optimizer, seed: int, losses: list[float]
    ) -> None:
        arrays = {"losses": np.array(losses), **to_arrays(task.module.state_dict(), "module.")}
        arrays |= {f"memory.{name}": array for name, array in task.memory.items()}
        for number, state in optimizer.state_dict()["state"].items():
            arrays |= to_arrays(state, f"optimizer.{number}.")
        store.save(self.path, "checkpoint", {"run": self.run, "seed": seed}, arrays)

    def restore(self, task: Task, optimizer: torch.optim.Optimizer) -> list[float]:
        """Loads the state, if there is one, and returns the losses so far."""
        if not Path(self.path).exists():
            return []
        with store.opened(self.path, "checkpoint") as (_, description, arrays):
            if description["run"] != self.run:
                raise ValueError(
                    "this checkpoint is from another run: the graph, features, settings, seed or "
                    "number of workers differ; delete it or give another path"
                )
            load_arrays(task.module, section(arrays, "module."))
            task.memory = section(arrays, "memory.")
            state: dict[int, dict[str, Tensor]] = {}
            for name, array in section(arrays, "optimizer.").items():
                number, _, field = name.partition(".")
                state.setdefault(int(number), {})[field] = torch.from_numpy(array)
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
            return arrays["losses"].tolist()


@dataclass(frozen=True)
class Schedule:
    steps: int
    optimizer: str
    learning_rate: float
    seed: int
    #: Stop once the loss has not improved for this many steps.
    patience: int | None = None
    mixed_precision: bool = False
    distributed: bool = False


class _Loss(nn.Module):
    """DistributedDataParallel watches only what passes through `forward`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Any) -> Tensor:
        return self.model.loss(batch)


def _optimizer(
    module: nn.Module, schedule: Schedule, device: torch.device
) -> torch.optim.Optimizer:
    fused = device.type in ("cpu", "cuda")
    if schedule.optimizer == "adam":
        return torch.optim.Adam(module.parameters(), schedule.learning_rate, fused=fused)
    return torch.optim.SGD(module.parameters(), schedule.learning_rate, momentum=0.9, fused=fused)


def _has_stalled(losses: list[float], patience: int | None) -> bool:
    return (
        patience is not None
        and bool(losses)
        and len(losses) - 1 - int(np.argmin(losses)) >= patience
    )


def train(task: Task, schedule: Schedule, checkpoint: Checkpoint | None = None) -> list[float]:
    """Trains the task's module in place, and returns the loss of each step."""
    if schedule.steps == 0:
        return []
    device, optimizer = task.device, _optimizer(task.module, schedule, task.device)
    losses = checkpoint.restore(task, optimizer) if checkpoint else []
    objective: nn.Module = _Loss(task.module)
    rank, workers = 0, 1
    if schedule.distributed:
        rank, workers = torch.distributed.get_rank(), torch.distributed.get_world_size()
        objective = nn.parallel.DistributedDataParallel(objective)

    def draws(step: int) -> np.random.Generator:
        return np.random.default_rng([schedule.seed, 1 + rank, step])

    next_save = 0.0
    with progress.bar("training", delay=0, total=schedule.steps, initial=len(losses)) as bar:
        while len(losses) < schedule.steps and not _has_stalled(losses, schedule.patience):
            steps = range(len(losses), min(len(losses) + task.period, schedule.steps))
            recent = []  # stays on the device: reading each loss would make the host wait
            for batch in on_device(task.batches(steps, draws), device):
                with torch.autocast(device.type, torch.bfloat16, enabled=schedule.mixed_precision):
                    loss = objective(batch)
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(task.module.parameters(), MAX_GRADIENT_NORM)
                optimizer.step()
                recent.append(loss.detach())
                bar.update()
            shared = torch.stack(recent) / workers
            if schedule.distributed:
                torch.distributed.all_reduce(shared)
            losses += shared.tolist()
            require_finite(np.array(losses[steps.start :]), f"the loss, by step {len(losses)},")
            bar.set_postfix(loss=losses[-1], refresh=False)
            if checkpoint and rank == 0 and (started := time.monotonic()) >= next_save:
                checkpoint.save(task, optimizer, schedule.seed, losses)
                next_save = started + 10 * (time.monotonic() - started)  # a tenth of the time
    return losses


def require_finite(values: Array, what: str) -> Array:
    if not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
        raise FloatingPointError(
            f"{what} became NaN or infinite; lower the learning rate, raise the temperature, "
            "or scale the features down"
        )
    return values
