"""Formulas in the form that the kernel takes, and the calls that evaluate them on matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from graphgait import _native
from graphgait._core import checks, progress, threads
from graphgait._core.checks import Array
from graphgait.features.named import NamedColumns
from graphgait.features.pairs.formulas import Links, Parameter, Signal, Step, Vector
from graphgait.features.pairs.tables import NO_NODES, Dense, Rows, Sparse
from graphgait.storage.records import Record

NO_ROWS = Rows(np.zeros(1, np.int64), NO_NODES)


@dataclass(frozen=True, eq=False, kw_only=True)
class Matrices(Record):
    """All that formulas read, by name."""

    sparse: Mapping[str, Sparse]
    dense: Mapping[str, Dense]
    #: More than any node, and than any column of a sparse matrix.
    columns: int
    #: The values of the formulas' `Parameter`s.
    parameters: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Patience(Record, tag="patience"):
    """How far down a first ranking the true scores are worked out: `factor` times as far as the
    last candidate that was among the best, and `margin` further, but for at `most` so many."""

    factor: float
    margin: int
    most: int


class Allowed(NamedTuple):
    """Which nodes may be a source's targets."""

    #: All that may, likeliest first.
    popular: Array
    #: How many of those are candidates for every source.
    num_popular: int
    #: A byte for each node that says whether it may; none if only such nodes are proposed.
    marks: Array = np.zeros(0, np.uint8)
    #: For each source that is asked, nodes that may not.
    excluded: Rows = NO_ROWS


class Program:
    """Numbers the steps of some formulas, and the matrices that they read."""

    def __init__(self) -> None:
        self.sparse: dict[Links, int] = {}
        self.dense: dict[str, int] = {}
        self.vectors = Listing(self)

    def plan(self, data: Matrices) -> tuple[Any, ...]:
        """The kernel's first argument."""
        sparse = [data.sparse[name].native(with_values) for name, with_values in self.sparse]
        dense = [data.dense[name].native() for name in self.dense]
        steps = [
            (
                kind,
                [data.parameters[n.name] if isinstance(n, Parameter) else n for n in numbers],
                floats,
            )
            for kind, numbers, floats in (self.vectors.steps if data.parameters else ())
        ]
        return sparse, dense, data.columns, steps or self.vectors.steps


class Listing:
    """Steps in an order in which each comes after its operands."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.numbers: dict[Step, int] = {}
        self.steps: list[tuple[str, list[Any], Array | None]] = []

    def add(self, step: Step) -> int:
        """The step's number."""
        if step not in self.numbers:
            operands = list(map(self.number_of, step.operands))
            floats = np.frombuffer(step.floats, np.float32) if step.floats else None
            self.numbers[step] = len(self.steps)
            self.steps.append((step.kind, operands, floats))
        return self.numbers[step]

    def number_of(self, operand: Any) -> int | Parameter:
        """An operand as the kernel knows it."""
        program = self.program
        if isinstance(operand, Step):
            return (program.vectors if isinstance(operand, Vector) else self).add(operand)
        if isinstance(operand, Links):
            return program.sparse.setdefault(operand, len(program.sparse))
        if isinstance(operand, str):
            return program.dense.setdefault(operand, len(program.dense))
        return operand if isinstance(operand, Parameter) else int(operand)


class PairProgram(Program):
    """Some signals, for given pairs."""

    def __init__(self, signals: Sequence[Signal]) -> None:
        super().__init__()
        listing = Listing(self)
        self.formula = listing.steps, list(map(listing.add, signals))

    def __call__(self, data: Matrices, src: Array, dst: Array) -> Array:
        """A row for each pair."""
        if (src[1:] < src[:-1]).any():  # each source's vectors are then made once
            order = np.argsort(src, kind="stable")
            values = np.empty((len(src), len(self.formula[1])), np.float32)
            values[order] = self(data, src[order], dst[order])
            return values
        pairs = checks.clean(src, np.int32), checks.clean(dst, np.int32)
        return _native.pair_signals(self.plan(data), self.formula, pairs, threads.count())


def evaluated(
    signals: Mapping[str, Signal], data: Matrices, src: Array, dst: Array
) -> NamedColumns:
    """A row for each pair."""
    return NamedColumns(tuple(signals), PairProgram(list(signals.values()))(data, src, dst))


def rows_of(vector: Vector, data: Matrices, nodes: Array) -> Rows:
    """Each node's vector."""
    program, nodes = Program(), checks.clean(nodes, np.int32)
    program.vectors.add(vector)
    with progress.reporter("paths") as report:
        return Rows(*_native.source_vectors(program.plan(data), nodes, threads.count(), report))


class SearchProgram(Program):
    """Finds a source's candidates among the nodes of some vectors, but for those in its row of
    `linked`. `screen` ranks them first, and `score` last."""

    def __init__(
        self, proposers: Sequence[Vector], linked: Links | None, screen: Signal, score: Signal
    ) -> None:
        super().__init__()
        # The score's vectors are small, and the kernel is quicker if they come first.
        self.score, self.screen = Listing(self), Listing(self)
        self.score.add(score)
        self.screen.add(screen)
        self.proposers = list(map(self.vectors.add, proposers))
        self.linked = None if linked is None else self.screen.number_of(linked)

    def _candidates(self, allowed: Allowed) -> tuple[Any, ...]:
        popular, count, marks, excluded = allowed
        return self.proposers, popular, count, marks, self.linked, excluded.native(False)

    def best(
        self, data: Matrices, nodes: Array, k: int, allowed: Allowed, patience: Patience
    ) -> tuple[Array, Array]:
        """Each node's `k` best targets and their scores; -1 and NaN where too few are left."""
        formulas = self.screen.steps, self.score.steps
        search = self._candidates(allowed), (patience.factor, patience.margin, patience.most)
        asked = checks.clean(nodes, np.int32), k
        with progress.reporter("ranking") as report:
            return _native.best_targets(
                self.plan(data), formulas, search, asked, threads.count(), report
            )

    def sample(
        self, data: Matrices, nodes: Array, asked: Rows, allowed: Allowed, draws: tuple[float, int]
    ) -> Rows:
        """Draws candidates with chances in proportion to `screen`. `draws` are their number for
        each node, and the seed. A row has its `asked` nodes and then those, with their chances."""
        weighted = self._candidates(allowed), self.screen.steps
        given = checks.clean(nodes, np.int32), asked.native(False)
        return Rows(
            *_native.sample_targets(self.plan(data), weighted, given, draws, threads.count())
        )
