"""What stands above a text table's rows: a title, and a header. One rule for every kind of table.

A row is the header if it has the words that such tables' headers have, a blank corner, or words
above numbers. It is data if it has numbers where the rows below do. Otherwise it is in doubt, and
the reader settles that by what it knows of the ids.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from graphgait._core.messages import note
from graphgait.io.text import Row, TextTable, usual_width
from graphgait.tables.cells import BLANKS, is_number
from graphgait.tables.sample import Sample

#: A title, and a header under it, are looked for in this many rows.
_SEARCHED_ROWS = 12
#: Whether a row has the words of a header, given the rows below it.
Vocabulary = Callable[[Sequence[str], Sample], bool]


@dataclass(frozen=True)
class Preamble:
    """The first rows, sorted out."""

    header: Row | None
    body: Sequence[Row]
    #: Whether the body's first row has only words above words, and so may be a header.
    in_doubt: bool = False

    @property
    def sample(self) -> Sample:
        """The body under the header's names."""
        return sample_of(self.body, self.header.fields if self.header else ())

    def with_first_as_header(self) -> Preamble:
        """The other reading of a row in doubt."""
        return Preamble(self.body[0], self.body[1:])

    def with_row_names(self) -> Preamble:
        """R writes no name above its column of row names."""
        assert self.header is not None
        return Preamble(self.header._replace(fields=["", *self.header.fields]), self.body)

    @property
    def lacks_a_name(self) -> bool:
        """Whether the header is one field short."""
        return bool(self.header and self.body) and len(self.sample.names) == self.sample.width - 1


def sample_of(rows: Sequence[Row], names: Sequence[str] = ()) -> Sample:
    """The rows' fields."""
    width = max(len(names), usual_width(rows) if rows else 0)
    return Sample(names, [row.fields for row in rows], width)


def _is_header(first: Sequence[str], below: Sample) -> bool | None:
    """By how the row differs from those below; None if nothing tells."""
    if not first[0] or (len(first) > 2 and list(first) == list(map(str, range(len(first))))):
        return not first[0] or any(map(below.has_fractions, range(min(len(first), 50))))
    shift = int(len(first) == below.width - 1)
    numeric = [c for c in range(min(len(first), 50)) if below.is_numeric(c + shift)]
    worded = [c for c in numeric if not is_number(first[c]) and first[c] not in BLANKS]
    if is_number(first[0]) or (worded in ([], [0]) and any(map(is_number, first))):
        return False
    return True if worded else None


def _title_length(rows: Sequence[Row], spaced: bool) -> int:
    """A title's rows have words, and are too narrow or stand above another row of words."""
    width, numeric_end = usual_width(rows), any(map(is_number, rows[-1].fields))
    for length, row in enumerate(rows[: min(_SEARCHED_ROWS, len(rows) - 1)]):
        size, following = len(row.fields), rows[length + 1].fields
        if all(map(is_number, row.fields)):
            return length
        above_words = numeric_end and not any(map(is_number, [*row.fields[:1], *following]))
        if spaced:  # among names, a line of another width may have ids that hold spaces
            odd = (
                size != width
                and all(map(is_number, following[:2]))
                and not is_number(row.fields[0])
            )
            is_title = above_words or (odd and (size != width - 1 or size == 1))
        else:
            is_title = (size == 1 < width) or (above_words and size < width - 1)
        if not is_title:
            return length
    return 0


def find_preamble(table: TextTable, vocabulary: Vocabulary, header: bool | None = None) -> Preamble:
    """Splits the first rows. `header` is the user's word on whether there is one."""
    rows, spaced = table.rows, table.delimiter is None
    if not rows:
        return Preamble(None, [])
    width, start = usual_width(rows), _title_length(rows, spaced)
    for place, row in enumerate(rows[:_SEARCHED_ROWS] if header is not False else ()):
        fits = len(row.fields) >= width - 1 and not (spaced and len(row.fields) > width)
        if fits and vocabulary(row.fields, sample_of(rows[place + 1 :])):
            start, header = place, True
            break
        if place >= start and len(row.fields) == width and all(row.fields):
            break
    for row in rows[:start]:
        note(f"{row} skipped as a title")
    first, below = rows[start], sample_of(rows[start + 1 :])
    named = header and vocabulary(first.fields, below)
    comment = None if named or header is False else table.comment_above(first)
    fits = comment is not None and len(comment.fields) == width
    if (
        comment
        and fits
        and ((header and comment.marked) or vocabulary(comment.fields, sample_of(rows[start:])))
    ):
        return Preamble(comment, rows[start:])
    verdict = _is_header(first.fields, below) if header is None else header
    if verdict:
        return Preamble(first, rows[start + 1 :])
    return Preamble(None, rows[start:], in_doubt=verdict is None)
