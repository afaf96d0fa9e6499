"""A table of nodes: columns of numbers and of categories, and perhaps the rows' ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import listing, note, warn
from graphgait._core.nodes import Nodes, as_nodes

#: Of a column's categories, only this many of the most frequent get a column of their own.
MAX_CATEGORIES = 1024
#: Runs of the scripts that put no spaces between words: Thai to Khmer, Japanese and Chinese.
UNSPACED = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")


@dataclass(frozen=True, eq=False)
class Numbers:
    """One or more columns, dense or sparse. NaN is a blank."""

    values: Matrix
    #: One for each column, or none.
    names: Sequence[str] = ()

    @property
    def height(self) -> int:
        """The number of rows."""
        return int(self.values.shape[0])

    def take(self, rows: Array | slice) -> Numbers:
        """These rows. Row -1 is blank, or in sparse columns zero."""
        values = self.values[rows]
        if isinstance(rows, slice) or not (absent := rows < 0).any():
            return replace(self, values=values)
        if checks.is_sparse(values):
            return replace(self, values=values.multiply(~absent[:, None]).tocsr())
        blank = np.datetime64("NaT", "us") if values.dtype.kind == "M" else np.nan
        return replace(self, values=np.where(absent[:, None], blank, values))

    def has_blanks(self) -> bool:
        """Whether any cell is NaN."""
        return not checks.is_sparse(self.values) and bool(np.isnan(self.values.min(initial=0)))


@dataclass(frozen=True, eq=False)
class Categories:
    """One column of repeating words."""

    name: str
    #: Each row's place in `levels`, or -1 for a blank.
    codes: Array
    levels: Sequence[str]
    #: Whether the user said that these are categories, whatever they look like.
    is_declared: bool = False
    #: What was worked out from the levels. Any rows of the column share it.
    memo: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def names(self) -> Sequence[str]:
        """The name, as `Numbers` has it."""
        return (self.name,)

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(self.codes)

    def take(self, rows: Array | slice) -> Categories:
        """These rows. Row -1 is blank."""
        if isinstance(rows, slice):
            return replace(self, codes=self.codes[rows])
        return replace(self, codes=np.where(rows < 0, -1, self.codes[rows]))

    def tidied(self) -> Categories:
        """With each level once, and an empty one as a blank."""
        levels = [level for level in dict.fromkeys(self.levels) if level]
        if len(levels) == len(self.levels):
            return self
        return replace(self, codes=self.places_in(levels), levels=levels)

    def frequent_levels(self) -> list[str]:
        """Up to `MAX_CATEGORIES` of the levels that occur, in alphabetical order."""
        counts = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        used = sorted(np.flatnonzero(counts).tolist(), key=self.levels.__getitem__)
        ranked = np.argsort(-counts[used], kind="stable")[:MAX_CATEGORIES]
        return [self.levels[used[place]] for place in np.sort(ranked)]

    def places_in(self, levels: Sequence[str], first: int = 0) -> Array:
        """Each row's place among other levels, counted from `first`; or -1."""
        places = {level: place for place, level in enumerate(levels, first)}
        of_code = np.array([*(places.get(level, -1) for level in self.levels), -1], np.int32)
        return of_code[self.codes]

    def report_lost(self, kept: Sequence[str]) -> None:
        """Warns of the cells whose level is not among those that are `kept`."""
        lost = self.codes[(self.codes >= 0) & (self.places_in(kept) < 0)]
        if not len(lost):
            return
        which = "most frequent" if len(kept) == MAX_CATEGORIES else "fitted"
        warn(
            f"{len(lost):,} of {len(self.codes):,} cells of the column {self.name!r} count as "
            f"blank, since their levels are not among the {len(kept):,} {which} ones: "
            + listing([self.levels[code] for code in np.unique(lost)], 3)
        )

    def is_free_text(self) -> bool:
        """Whether more than half of its cells are the only one of their kind, as ids are too."""
        counts = np.bincount(self.codes + 1)[1:]
        return len(counts) > 2 and bool(2 * np.count_nonzero(counts == 1) > counts.sum())

    def is_prose(self) -> bool:
        """Whether it is free text, or has very many levels; and most levels have several words."""
        if self.is_declared or not (len(self.levels) > MAX_CATEGORIES or self.is_free_text()):
            return False
        sample = self.levels[:: len(self.levels) // 200 + 1]
        worded = (
            re.search(r"[^\W\d]\S*\s+\S*[^\W\d]", own) or len("".join(UNSPACED.findall(own))) > 3
            for own in sample
        )
        return 2 * sum(map(bool, worded)) > len(sample)


Columns = Numbers | Categories


def one_hot(places: Array, width: int) -> Matrix:
    """A sparse row for each row of `places`, with a 1 in each column that it lists; -1 is none."""
    present = places >= 0
    indptr = np.concatenate([[0], present.sum(axis=1).cumsum()])
    return checks.csr_array(np.ones(indptr[-1], np.float32), places[present], indptr, width)


def renamed(group: Columns, prefix: str) -> Columns:
    """With the prefix before each name."""
    if isinstance(group, Categories):
        return replace(group, name=prefix + group.name)
    return replace(group, names=[prefix + name for name in group.names])


def as_numbers(name: str, x: Any) -> Numbers:
    """An array, a sparse matrix or a tensor."""
    if not checks.is_sparse(x) and getattr(x, "dtype", None) == np.int64 and np.ndim(x) == 2:
        return Numbers(checks.to_numpy(x))  # floats would round the largest
    return Numbers(checks.matrix(name, x))


class Table:
    """Features that are more than a matrix: they have ids, names, categories or blanks.

    `read_features` returns one, and every model takes it as `x`. `np.asarray(table)` gives plain
    numbers, with a blank as its column's median and a 0/1 column for each category.

    Args:
        columns: A matrix of any kind, or the groups of columns of another table.
        ids: The rows' ids, by which they are joined to a graph.
        left_out: Text that is not used as such. A fitted model may still find its own there.

    Example:
        >>> _ = Path("trees.csv").write_text("id,kind\\n0,oak\\n1,fir\\n2,oak\\n")
        >>> _, table = gg.read_features("trees.csv", gg.Graph.from_edges([0, 1], [1, 2]))
        >>> np.asarray(table).tolist()
        [[0.0, 1.0], [1.0, 0.0], [0.0, 1.0]]
        >>> gg.Table(np.eye(2), ids=["oak", "fir"]).ids.tolist()
        ['oak', 'fir']
    """

    def __init__(self, columns: Any, ids: Any = None, left_out: Sequence[Columns] = ()) -> None:
        has_groups = isinstance(columns, list | tuple) and isinstance(columns[0], Columns)
        self.columns: Sequence[Columns] = columns if has_groups else [as_numbers("x", columns)]
        self.nodes: Nodes | None = None if ids is None else as_nodes(ids)
        self.left_out = left_out
        if self.nodes is not None and len(self.nodes) != len(self):
            raise ValueError(f"there are {len(self):,} rows but {len(self.nodes):,} ids")

    @property
    def ids(self) -> Array | None:
        """The rows' ids, if they are known."""
        return None if self.nodes is None else self.nodes.ids

    def __len__(self) -> int:
        return self.columns[0].height

    @property
    def names(self) -> list[str]:
        """The columns' names, or nothing unless each has one of its own."""
        names = [name for group in self.columns for name in group.names]
        return names if len(set(names)) == self.width else []

    @property
    def width(self) -> int:
        """The number of columns, in which a column of categories counts once."""
        return sum(g.values.shape[1] if isinstance(g, Numbers) else 1 for g in self.columns)

    @property
    def shape(self) -> tuple[int, int]:
        """That of `np.asarray(table)`."""
        categories = [group for group in self.columns if isinstance(group, Categories)]
        widths = (0 if own.is_prose() else len(own.frequent_levels()) for own in categories)
        return len(self), self.width + sum(widths) - len(categories)

    @property
    def is_plain(self) -> bool:
        """Whether it holds numbers alone, and no blanks."""
        return all(isinstance(g, Numbers) and not g.has_blanks() for g in self.columns)

    def blank_rows(self) -> Array:
        """Whether each row has nothing but blanks.

        Example:
            >>> gg.Table(np.array([[1], [np.nan]])).blank_rows()
            array([False,  True])
        """
        blank = np.ones(len(self), bool)
        for group in self.columns:
            if isinstance(group, Categories):
                blank &= group.codes < 0
            else:
                blank &= not checks.is_sparse(group.values) and np.isnan(group.values).all(axis=1)
        return blank

    def __getitem__(self, rows: Any) -> Table:
        if not isinstance(rows, slice):
            rows = np.atleast_1d(np.arange(len(self))[rows])
        return self.take(rows)

    def take(self, rows: Array | slice) -> Table:
        """These rows. Row -1 is blank.

        Args:
            rows: Their numbers, or a slice.

        Example:
            >>> _ = Path("heights.csv").write_text("id,height\\n0,12\\n1,\\n")
            >>> _, table = gg.read_features("heights.csv", gg.Graph.from_edges([0], [1]))
            >>> len(table.take(np.array([0, 0, -1])))
            3
        """
        ids = None if self.nodes is None else self.nodes[rows]
        used, others = ([g.take(rows) for g in kind] for kind in (self.columns, self.left_out))
        return Table(used, ids, others)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        matrix = as_matrix(self)
        matrix = matrix.toarray() if checks.is_sparse(matrix) else matrix
        return np.array(matrix, dtype) if copy else np.asarray(matrix, dtype)


def with_ids(table: Table, nodes: Nodes) -> Table:
    """The same rows, as those of these nodes."""
    return Table(table.columns, nodes, table.left_out)


def prose_of(table: Table) -> list[Categories]:
    """Its columns of text."""
    return [group for group in table.columns if isinstance(group, Categories) and group.is_prose()]


def as_matrix(table: Table) -> Matrix:
    """Plain numbers in the user's units, for work that stores no preparation, such as kNN."""
    prose = prose_of(table)
    if texts := [group.name for group in prose]:
        if len(texts) == len(table.columns):
            raise ValueError(
                f"only models read text, and there is no other column than {listing(texts)}"
            )
        warn(f"only models read text, so these columns are left out here: {listing(texts)}")
    blocks = [_as_block(group) for group in table.columns if group not in prose]
    if len(blocks) == 1:
        return checks.matrix("the table", blocks[0])
    if not any(map(checks.is_sparse, blocks)):
        return checks.matrix("the table", np.hstack(blocks))
    import scipy.sparse as sp

    return checks.matrix("the table", sp.hstack([sp.csr_array(block) for block in blocks]))


def _as_block(group: Columns) -> Matrix:
    if isinstance(group, Categories):
        levels = group.frequent_levels()
        group.report_lost(levels)
        block = one_hot(group.places_in(levels)[:, None], len(levels))
        return block.toarray() if len(levels) <= 64 else block
    if not group.has_blanks():
        return group.values
    blank = np.isnan(group.values)
    medians = np.nanmedian(np.where(blank.all(axis=0), 0, group.values), axis=0)
    names = list(compress(group.names, blank.any(axis=0)))
    where = f" in {listing(names)}" if names else ""
    note(f"{blank.sum():,} missing value(s){where} filled in with the column's median")
    return np.where(blank, medians, group.values)


def describe(table: Table) -> str:
    """The columns that are used, and as what."""
    numbers = [group for group in table.columns if isinstance(group, Numbers)]
    texts = [group.name for group in prose_of(table)]
    categories = [
        g.name for g in table.columns if isinstance(g, Categories) and g.name not in texts
    ]
    facts = [f"{table.width:,} features"]
    if names := [name for group in numbers for name in group.names]:
        facts.append(f"numbers: {listing(names, 40)}")
    if categories:
        facts.append(f"categories: {listing(categories, 40)}")
    if texts:
        facts.append(f"text: {listing(texts, 40)}")
    blank = [(g.names, np.isnan(g.values).any(axis=0)) for g in numbers if g.has_blanks()]
    if gaps := [name for names, has in blank for name in compress(names, has)]:
        facts.append(f"with missing values: {listing(gaps, 40)}")
    return "; ".join(facts)
