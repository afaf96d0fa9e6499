"""The shape of a text table, worked out from its first rows. The kernel then reads all of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphgait import _native
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option
from graphgait.tables.cells import is_number

_PREVIEW_ROWS = 1000


class Row(NamedTuple):
    line: int
    fields: list[str]
    #: Whether it starts with an unquoted `#` or `%`.
    marked: bool

    def __str__(self) -> str:
        text = " ".join(self.fields)
        return f"line {self.line} ({text[:60]!r}{'...' if len(text) > 60 else ''})"


@dataclass
class Layout:
    """What the kernel needs to read a table; see `Layout` in rust/core/src/text/columns.rs."""

    dialect: tuple[int | None, bool]
    first_line: int
    fields: tuple[int, int]
    doubt_marked: bool
    ids: Sequence[int] = ()
    texts: Sequence[int] = ()
    numbers: Sequence[int] = ()
    weights: bool = False
    decimal_comma: bool = False
    header: Sequence[str] = ()
    tag: str | None = None
    skip_unnamed: bool = False


class Coded(NamedTuple):
    """Distinct values in ascending order, and each entry's place among them."""

    values: Array
    places: Array

    def entries(self) -> Array:
        """Each entry's value."""
        return node_ids.frozen(self.values[self.places])


class Cells(NamedTuple):
    """The columns that a `Layout` asks for."""

    ids: Coded
    texts: list[Coded]
    numbers: Array
    #: Where every field is an id: each row's line, and its number of fields.
    lines: Array
    lengths: Array


def usual_width(rows: Sequence[Row]) -> int:
    """The most common number of fields in the later rows, where no title stands."""
    return Counter(len(row.fields) for row in reversed(rows[len(rows) // 2 :])).most_common(1)[0][0]


class TextTable:
    """A text stream, with its delimiter and its first rows.

    `comments` says whether all lines that start with `#` or `%` are comments (True), or only
    those where a space follows (False). With None, a line such as `#rust,#python` counts as a
    comment only where it cannot be a row. A format may prescribe that it is `spaced`, or that it
    is `tabbed` if it has any tabs and else spaced.
    """

    def __init__(
        self, stream: Any, comments: bool | None = None, spaced: bool = False, tabbed: bool = False
    ) -> None:
        self.text = _native.Text(stream)
        self.comments = comments
        if tabbed and "\t" in self.text.head(1 << 20):
            self.delimiter: int | None = ord("\t")
        else:
            self.delimiter = None if spaced or tabbed else self._find_delimiter()
        self.dialect = (self.delimiter, comments is True)
        self.rows = self._preview(self.delimiter)
        if self.delimiter == ord(":"):  # `a::b`, as MovieLens writes: every other field is empty
            self.rows = [row._replace(fields=row.fields[::2]) for row in self.rows]

    def _preview(self, delimiter: int | None) -> list[Row]:
        rows = self.text.preview((delimiter, self.comments is not False), _PREVIEW_ROWS)
        return list(map(Row._make, rows))

    def _find_delimiter(self) -> int | None:
        head, splits, faults = self.text.head(1 << 20), {}, []
        for sign in [sign for sign in "\t;,|" if sign in head]:
            try:
                rows = self._preview(ord(sign)) or list(
                    map(Row._make, self.text.preview((ord(sign), False), 50))
                )
            except ValueError as fault:
                faults.append(fault)
                continue
            most_are_split = 2 * sum(len(row.fields) > 1 for row in rows) > len(rows)
            if most_are_split or (rows and usual_width(rows) > 1):
                splits[sign] = rows
        try:
            spaced = self._preview(None)
        except ValueError as fault:
            spaced = []
            if not splits:
                raise (faults or [fault])[0] from None
        if not splits and faults:
            raise faults[0]
        if spaced and all(re.fullmatch(r"\d+(::[\d.]+)+", " ".join(r.fields)) for r in spaced):
            return ord(":")

        # Numbers with spaces between them, whatever else the lines hold: tabs, or `0,5`.
        numeric = {
            r.line for r in spaced if len(r.fields) > 1 and all(map(is_number, r.fields[:4]))
        }
        numeric -= {r.line for r in spaced if "," in r.fields[0]}
        if 2 * len(numeric) > len(spaced):
            tabbed = [r.fields for r in splits.get("\t", []) if r.line in numeric]
            only_tabs = tabbed and all(len(f) > 1 and " " not in "".join(f) for f in tabbed)
            return ord("\t") if only_tabs else None
        if spaced and all(len(r.fields) == 3 and r.fields[2][0] == "{" for r in spaced):
            return None
        if len({len(row.fields) for row in spaced}) == 1 and len(spaced[0].fields) > 1:
            splits.pop("|", None)  # part of the ids, as in `sp|P04637|P53`
        if ";" in splits and "," in splits and usual_width(splits[","]) > usual_width(splits[";"]):
            fields = (f for row in splits[";"][len(splits[";"]) // 2 :] for f in row.fields[:50])
            if not any("," in f and is_number(f) for f in fields):
                del splits[";"]
        return ord(next(iter(splits))) if splits else None

    def decimal_comma(self, fields: Iterable[str]) -> bool:
        """Whether these fields write `1,5` for one and a half."""
        commas = [f for f in fields if "," in f and f[0] != "{" and is_number(f)]
        grouped = all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", f) for f in commas)
        if commas and grouped and self.delimiter != ord(";"):
            raise ValueError(
                f"the comma in {commas[0]!r} may mark decimals or thousands; "
                "save the numbers with a decimal point and no thousands separator"
            )
        return bool(commas)

    def comment_above(self, row: Row) -> Row | None:
        """The line above a row, split like one, if it is a comment.

        It is `marked` if no space follows the sign, as in `#source,target`.
        """
        lines = re.split(r"\r\n|\r|\n", self.text.head(1 << 16), maxsplit=row.line)
        above = lines[row.line - 2].strip() if 1 < row.line <= len(lines) else ""
        if not above.startswith(("#", "%")):
            return None
        text, sign = above.lstrip("#% \t"), chr(self.delimiter or 0)
        fields = [name.strip(' "') for name in text.split(sign if sign in text else None)]
        return Row(row.line - 1, fields, above[1:] == text) if fields else None

    def ragged_layout(self, header: Row | None = None) -> Layout:
        """The layout for rows of any length, in which every field is an id."""
        first_line = header.line + 1 if header else 1
        return Layout(self.dialect, first_line, (1, 2**62), self.comments is None)

    def layout(
        self,
        header: Row | None,
        body: Sequence[Row],
        ids: Sequence[int],
        numbers: Sequence[int] = (),
        texts: Sequence[int] = (),
    ) -> Layout:
        """The layout for reading these columns from the rows after the preamble."""
        used = 1 + max([*ids, *numbers, *texts])
        most = max(len(header.fields) if header else 0, usual_width(body) if body else 0, used)
        # Between spaces every field must be there, or an id with a space would shift the rest.
        least = most if self.delimiter is None else 1 + max(ids, default=0)
        if self.delimiter is not None and header is None and most > used:
            most = max(len(row.fields) for row in body)  # unused columns may be ragged
        above = [row.line for row in self.rows if not body or row.line < body[0].line]
        wanted = set(numbers)
        values = (f for row in body[:200] for c, f in enumerate(row.fields) if c in wanted)
        if self.delimiter == ord(":"):
            ids, numbers, texts = ([2 * c for c in kind] for kind in (ids, numbers, texts))
            least, most = 2 * least - 1, 2 * most - 1
        return Layout(
            self.dialect,
            1 + max([*above, header.line if header else 0]),
            (least, most),
            self.comments is None,
            ids,
            texts,
            numbers,
            decimal_comma=self.decimal_comma(values),
            header=header.fields if header else (),
        )

    def read(self, layout: Layout) -> Cells:
        """Reads the whole file."""
        with naming_the_remedy(layout):
            ids, texts, numbers, rows, doubtful = self.text.table(layout)
        if layout.ids or not layout.numbers:
            check_doubtful(doubtful, ids[0])
        first, *others = (Coded(node_ids.frozen(v), places) for v, places in (ids, *texts))
        numbers = numbers.reshape(-1, max(len(layout.numbers), 1))
        return Cells(first, others, numbers, rows[::2], rows[1::2])


@contextmanager
def naming_the_remedy(layout: Layout) -> Iterator[None]:
    """Adds to a complaint about a number the option that leaves its column out."""
    try:
        yield
    except _native.CellError as error:
        problem, column = error.args
        option = Option("weight", False) if layout.weights else Option("exclude", column)
        raise InputError(f"{problem}; correct it, or ignore the column with ", option) from None


def check_doubtful(doubtful: tuple[int, list[str], bool] | None, ids: Any) -> None:
    """Refuses to guess whether a line such as `#rust,#python` is a comment among named nodes."""
    if doubtful is not None and (isinstance(ids, list) or not len(ids)):
        raise InputError(
            f"{Row(*doubtful)} may be a comment or a row whose id starts with that sign; pass ",
            Option("comments", True),
            " to skip such lines, or ",
            Option("comments", False),
            " to read them",
        )
