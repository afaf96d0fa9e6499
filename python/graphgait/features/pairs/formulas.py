"""Formulas for pairs of nodes, which the kernel evaluates in one pass for each source.

A `Vector` is a sparse row that belongs to the source, such as the ends of its paths. A `Signal` is
a number for the source and one target. Both name the matrices that they read, and hold no data.
For example, `Links("knows").row.inner(Links("knows"))` counts shared neighbours.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from graphgait._core.checks import Array
from graphgait.storage.records import Record


@dataclass(frozen=True)
class Budget(Record, tag="budget"):
    """Bounds the work for one node. Beyond it, a part of each hub's arcs stands for all."""

    per_row: int
    total: int


EXACT = Budget(2**62, 2**62)


class Parameter(NamedTuple):
    """A whole number among a vector's operands, which the matrices give by this name."""

    name: str


class Links(NamedTuple):
    """A sparse matrix, by its name."""

    name: str
    #: If not, each entry counts as 1.
    with_values: bool = True

    @property
    def row(self) -> Vector:
        """The source's row."""
        return Vector("row", (self,))

    def fixed(self, number: int | Parameter) -> Vector:
        """The row with this number, whatever the source."""
        return Vector("fixed", (self, number))

    @property
    def pattern(self) -> Links:
        """With ones for its values."""
        return Links(self.name, False)


class Column(NamedTuple):
    """A column of a dense matrix."""

    table: str
    place: int

    @property
    def of_source(self) -> Signal:
        """The source's value."""
        return Signal("source", self)

    @property
    def of_target(self) -> Signal:
        """The target's value."""
        return Signal("target", self)


@dataclass(frozen=True, eq=False)
class Step:
    """One operation. Equal ones are worked out once."""

    kind: str
    #: Earlier steps, `Links`, the names of dense matrices, and whole numbers.
    operands: tuple[Any, ...] = ()
    floats: bytes = b""

    @cached_property
    def _hash(self) -> int:
        return hash((self.kind, self.operands, self.floats))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        is_like = isinstance(other, Step) and (self.kind, self.floats) == (other.kind, other.floats)
        return is_like and self.operands == other.operands  # type: ignore[attr-defined]


class Vector(Step):
    """A sparse row that belongs to the source."""

    def times(self, matrix: Links, budget: Budget) -> Vector:
        """One step further."""
        return Vector("times", (self, matrix, budget.per_row, budget.total))

    def scaled(self, column: Column) -> Vector:
        """Each entry times its node's value."""
        return Vector("scaled", (self, *column))

    def squared(self) -> Vector:
        """Each entry's square."""
        return Vector("product", (self, self))

    def largest(self, count: int) -> Vector:
        """The largest positive entries. Ties go to the lower node."""
        return Vector("largest", (self, count))

    def decayed(self, half_life: float) -> Vector:
        """From times to weights. That of the latest is 1."""
        return Vector("decayed", (self,), as_floats(half_life))

    def others(self) -> Vector:
        """Without the source's own entry."""
        return Vector("others", (self,))

    def entry(self) -> Signal:
        """The target's entry."""
        return Signal("entry", (self,))

    def inner(self, matrix: Links) -> Signal:
        """The inner product with the target's row."""
        return Signal("inner", (self, matrix))

    def sum(self) -> Signal:
        """The sum of the entries."""
        return Signal("sum", (self,))

    def peak(self) -> Signal:
        """The largest entry, or 0."""
        return Signal("peak", (self,))


def as_floats(*arrays: Any) -> bytes:
    """The floats of a step."""
    return b"".join(np.asarray(array, np.float32).tobytes() for array in arrays)


def constant(value: Signal | float) -> Signal:
    """A number as a signal; a signal as it is."""
    return value if isinstance(value, Signal) else Signal("constant", (), as_floats(value))


class Signal(Step):
    """A number for each pair of nodes."""

    def __add__(self, other: Signal | float) -> Signal:
        return Signal("add", (self, constant(other)))

    def __sub__(self, other: Signal | float) -> Signal:
        return Signal("subtract", (self, constant(other)))

    def __mul__(self, other: Signal | float) -> Signal:
        return Signal("multiply", (self, constant(other)))

    def __truediv__(self, other: Signal | float) -> Signal:
        return Signal("divide", (self, constant(other)))

    def at_most(self, other: Signal | float) -> Signal:
        """The smaller of the two."""
        return Signal("minimum", (self, constant(other)))

    def is_below(self, other: Signal | float) -> Signal:
        """1 or 0."""
        return Signal("less", (self, constant(other)))

    def choose(self, if_set: Signal | float, otherwise: Signal | float) -> Signal:
        """The first where this is not 0."""
        return Signal("choose", (self, constant(if_set), constant(otherwise)))

    def root(self) -> Signal:
        """The square root of its size, with its sign."""
        return Signal("root", (self,))

    def fourth_root(self) -> Signal:
        """Compresses values of many sizes, as a logarithm would, but needs no floor for 0."""
        return self.root().root()

    def log1p(self) -> Signal:
        """The logarithm of 1 plus it."""
        return Signal("log1p", (self,))


#: 1 if the target has the lower number.
DESCENDS = Signal("descends")
#: 1 if the target is the source.
IS_LOOP = Signal("loop")


def form(source_table: str, target_table: str, weights: Array) -> Signal:
    """The inner product of two rows of bfloat16 values, with a weight for each column."""
    return Signal("form", (source_table, target_table), as_floats(weights))


def total(signals: Sequence[Signal]) -> Signal:
    """Their sum."""
    return sum(signals[1:], signals[0])
