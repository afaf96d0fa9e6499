"""The first rows of a table as text, from which its columns' roles are judged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from graphgait._core.messages import InputError, Message, Option
from graphgait.tables import cells


@dataclass(frozen=True)
class Sample:
    """Rows of fields, under the columns' names if they have any."""

    names: Sequence[str]
    rows: Sequence[Sequence[str]]
    width: int

    def name(self, column: int) -> str:
        """The column's name, or nothing."""
        return self.names[column] if column < len(self.names) else ""

    def column(self, column: int) -> list[str]:
        """Its fields; empty where a row is too short."""
        return [row[column] if column < len(row) else "" for row in self.rows]

    def filled(self, column: int) -> list[str]:
        """Its fields that are not blank."""
        return [cell for cell in self.column(column) if cell not in cells.BLANKS]

    def is_numeric(self, column: int) -> bool:
        """Whether it holds numbers, and nothing else but blanks."""
        filled = self.filled(column)
        return bool(filled) and all(map(cells.is_number, filled))

    def has_fractions(self, column: int) -> bool:
        """Whether it holds numbers that are not all whole, which ids hardly are."""
        return self.is_numeric(column) and any(
            (cells.number(c) or 0) % 1 for c in self.filled(column)
        )

    def is_distinct(self, column: int) -> bool:
        """Whether every row has a field of its own."""
        return len(set(self.column(column)) - {""}) == len(self.rows)

    def counts_rows(self, column: int) -> bool:
        """Whether it holds whole numbers that only rise."""
        numbers = [int(cell) if cell.isdecimal() else -1 for cell in self.column(column)]
        return bool(numbers) and all(a < b for a, b in pairwise([-1, *numbers]))

    def overlap(self, first: int, second: int) -> float:
        """The share of two columns' values that both have."""
        a, b = set(self.filled(first)), set(self.filled(second))
        return len(a & b) / max(len(a | b), 1)

    def doubt(self, what: str, *remedy: str | Option | Message) -> InputError:
        """The error for a reading that is not beyond doubt: what is open, the rows, the option."""
        return InputError(f"cannot tell {what}: {self}; ", *remedy)

    def __str__(self) -> str:
        def shown(row: Sequence[str]) -> str:
            fields = [repr(cell[:24])[1:-1] for cell in row[:10]] + ["..."] * (len(row) > 10)
            return f"[{' | '.join(fields)}]"

        header = f"the header is {shown(self.names)}" if self.names else "there is no header"
        return f"{header}, and the rows start {' '.join(map(shown, self.rows[:3]))}"
