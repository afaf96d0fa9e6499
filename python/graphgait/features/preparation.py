"""From a table of features to the dense rows that the models read.

A `Preparation` is fitted once and stored in the model, and then treats other tables alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from graphgait._core import checks, linalg, messages
from graphgait._core.checks import Array, Matrix
from graphgait._core.sampling import sampled_rows
from graphgait.data import cells
from graphgait.data.table import Categories, Numbers, Table, one_hot, prose_of
from graphgait.features import numeric, salient
from graphgait.features.numeric import SHAPE_ROWS
from graphgait.features.projection import Projection
from graphgait.features.scaling import Counts, RowTotal, Scaling
from graphgait.features.text import Vocabulary
from graphgait.storage.records import Record

#: Word frequencies and principal axes come from at most this many rows, and scales from fewer.
SAMPLE_ROWS, SCALING_ROWS = 100_000, 20_000
#: A decisive column must add to this many leading components.
LEADING = 32


def is_informative(table: Table | None) -> bool:
    """False for no features, and for the constant ones that often stand in for none."""

    def varies(group: Numbers | Categories) -> bool:
        x: Matrix = group.codes[:, None] if isinstance(group, Categories) else group.values
        if checks.is_sparse(x):
            return bool((x[:-1] != x[1:]).nnz)
        blocks = (x[rows] for rows in linalg.row_blocks(len(x), x.shape[1], 1 << 16))
        return not all(
            np.array_equal(b, np.broadcast_to(x[0], b.shape), equal_nan=True) for b in blocks
        )

    return table is not None and any(map(varies, table.columns))


def sample_table(table: Table, rng: np.random.Generator) -> Table:
    """The rows that a preparation is fitted on."""
    if len(table) <= SAMPLE_ROWS:
        return table
    sample = table[np.sort(rng.choice(len(table), SAMPLE_ROWS, replace=False))]
    return sample if is_informative(sample) else table


@dataclass(frozen=True, eq=False)
class Levels(Record, tag="levels"):
    """A column of categories, with a 0/1 column for each level. Any other level is like a blank."""

    name: str
    levels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Preparation(Record, tag="preparation"):
    """Which columns a model reads, and how they become its input.

    The numeric columns are numbered on their own, in the table's order, and then each text's words.
    """

    #: The numeric columns' names; empty unless each has a name of its own.
    names: tuple[str, ...]
    num_numbers: int
    categories: tuple[Levels, ...]
    #: The numeric columns that are taken one by one, ascending.
    dense: Array
    #: For each, a whole number that is subtracted first: floats would round the largest integers.
    offsets: Array
    #: None takes them as they are.
    scaling: Scaling | None
    #: Positions in `dense` of the columns whose blanks are marked in a column of their own.
    marked: Array
    counts: Counts | None
    #: The principal axes, scaled to give rows a mean square length of 1; None keeps all columns.
    projection: Projection | None = None
    #: Each principal component's share of the variance.
    variances: Array | None = None
    texts: tuple[Vocabulary, ...] = ()
    #: A last column, after the principal components.
    total: RowTotal | None = None

    def __post_init__(self) -> None:
        self.require_shapes(dense=(None,), offsets=(len(self.dense),), marked=(None,))
        self.require(self.scaling is None or len(self.scaling.scale) == len(self.dense), "scaling")
        self.require(self.projection is None or len(self.projection.axes) == self._columns, "axes")
        self.require(self.variances is None or self.variances.shape == (self.width,), "variances")

    @property
    def _columns(self) -> int:
        counts = 0 if self.counts is None else len(self.counts.columns)
        return (
            len(self.dense)
            + len(self.marked)
            + counts
            + sum(len(c.levels) for c in self.categories)
        )

    @property
    def width(self) -> int:
        """The number of columns that `transform` gives."""
        if self.projection is None:
            return self._columns
        return self.projection.width + (self.total is not None)

    @property
    def is_mostly_counts(self) -> bool:
        """Whether the counts outweigh all other columns."""
        return self.counts is not None and self.counts.length**2 > len(self.dense) + len(
            self.categories
        )

    @property
    def feature_names(self) -> list[str]:
        """The columns that are matched by name."""
        return [*self.names, *self._worded]

    @property
    def _worded(self) -> list[str]:
        return [column.name for kind in (self.categories, self.texts) for column in kind]

    @property
    def column_names(self) -> list[str]:
        """Those of the unreduced columns, for a reader."""
        words = [f"{text.name}: {word}" for text in self.texts for word in text.words]

        def name(column: int) -> str:
            if column >= self.num_numbers:
                return words[column - self.num_numbers]
            return self.names[column] if self.names else f"column {column}"

        dense = list(map(name, self.dense.tolist()))
        counts = [] if self.counts is None else map(name, self.counts.columns.tolist())
        levels = (f"{own.name} = {level}" for own in self.categories for level in own.levels)
        return [*dense, *(f"{dense[place]} is blank" for place in self.marked), *counts, *levels]

    @property
    def single_columns(self) -> Array:
        """The unreduced columns that are not counts."""
        first, counts = (
            len(self.dense) + len(self.marked),
            len(self.counts.columns) if self.counts else 0,
        )
        return np.r_[:first, first + counts : self._columns]

    def unreduced_of(self, table: Table | None) -> Callable[[Array], Matrix]:
        """The function that gives some nodes' unreduced rows, as a sparse matrix."""
        import scipy.sparse as sp

        assert table is not None
        matched = self._matched(table)
        return lambda rows: sp.csr_array(
            sp.hstack(list(map(sp.csr_array, self._blocks(*matched, rows))), "csr")
        )

    def some_columns(self, table: Table, chosen: Array) -> Array:
        """Ascending `single_columns` of all rows."""
        plain, first = (
            replace(self, counts=None, projection=None, variances=None),
            len(self.dense) + len(self.marked),
        )
        chosen, matched = self.single_columns.searchsorted(chosen), self._matched(table)

        def of(rows: slice) -> Array:
            blocks = plain._blocks(*matched, rows)
            dense = [blocks[0][:, chosen[chosen < first]]] if first else []
            levels = (
                [blocks[-1][:, chosen[chosen >= first] - first].toarray()]
                if self.categories
                else []
            )
            return np.hstack(dense + levels)

        return linalg.by_blocks(len(table), len(chosen), of, len(self.dense))

    @classmethod
    def fit(
        cls, table: Table, components: int | None, rng: np.random.Generator, rounds: int = 3
    ) -> Preparation:
        """With `components=None`, plain numbers stay as they are and nothing is reduced."""
        sample = sample_table(table, rng)
        few = sampled_rows(len(sample), SCALING_ROWS)
        whole = cls.unreduced(table, sample, few, keep_plain=components is None)
        if components is None:
            return whole
        return whole.reduced(sample, components, rng, rounds)._with_distinctive(sample, components)

    @classmethod
    def unreduced(
        cls, table: Table, sample: Table, scaled_on: Array | slice, keep_plain: bool
    ) -> Preparation:
        """The columns' kinds from a sample of the table, and their scales from some of its rows."""
        numbers = [group for group in sample.columns if isinstance(group, Numbers)]
        num_numbers = sum(group.values.shape[1] for group in numbers)
        names = tuple(name for group in numbers for name in group.names) if table.names else ()
        prose = {group.name: _categories(sample)[group.name] for group in prose_of(table)}
        texts = tuple(text for text in map(Vocabulary.fit, prose.values()) if text.words)
        categories = tuple(
            Levels(group.name, tuple(group.frequent_levels()))
            for group in table.columns
            if isinstance(group, Categories) and group.name not in prose
        )
        if not (num_numbers or categories or texts):
            raise ValueError(
                f"no word comes twice in {messages.listing(list(prose))}, the only feature"
            )
        as_they_are = keep_plain and table.is_plain
        counts, dense = (
            (None, np.arange(num_numbers)) if as_they_are else numeric.split(numbers, num_numbers)
        )
        if texts:
            words = numeric.as_sparse([*numbers, *(text(prose[text.name]) for text in texts)])
            before = counts.columns if counts else dense[:0]
            counts = Counts.fit(words, np.append(before, np.arange(num_numbers, words.shape[1])))
        offsets, scaling, marked = np.zeros(len(dense), np.int64), None, np.arange(0)
        if not as_they_are:
            few = [group.take(scaled_on) for group in numbers]
            offsets = numeric.offsets_of(few, dense)
            blocks = [values for values, _ in numeric.dense_blocks(few, dense, offsets)]
            values = np.hstack(blocks) if blocks else np.zeros((1, 0))
            scaling, marked = Scaling.fit(values), np.flatnonzero(np.isnan(values).any(axis=0))
        return cls(
            names, num_numbers, categories, dense, offsets, scaling, marked, counts, texts=texts
        )

    def reduced(
        self, sample: Table, components: int, rng: np.random.Generator, rounds: int = 3
    ) -> Preparation:
        """This preparation, followed by the sample's principal components."""
        rows = self._blocks(*self._matched(sample), slice(None))
        mean, variances, axes = linalg.principal_axes(rows, components, rng, rounds)
        total = variances.sum() or np.float32(1)
        projection = Projection(mean, axes / np.sqrt(total))
        return replace(self, projection=projection, variances=variances / total)

    def with_total(self, table: Table) -> Preparation:
        """Adds the rows' totals of counts, with the variance of the first principal component."""
        assert self.counts is not None
        assert self.variances is not None
        numbers = self._matched(table[sampled_rows(len(table), SCALING_ROWS)])[0]
        logarithms = RowTotal.logarithms(numeric.as_sparse(numbers), self.counts.columns)
        total = RowTotal.fit(logarithms, self.variances[0])
        return replace(self, total=total, variances=np.append(self.variances, self.variances[0]))

    @property
    def _owners(self) -> Array:
        """For each unreduced column, a number that only the levels of one category share."""
        sizes = [len(column.levels) for column in self.categories]
        widths = [*[1] * (self._columns - sum(sizes)), *sizes]
        return np.arange(len(widths)).repeat(widths)

    def _with_distinctive(self, sample: Table, components: int) -> Preparation:
        """Adds axes for the columns that are unlike the many numbers beside them."""
        if (count := len(self.dense)) < salient.WIDE:
            return self
        blocks = self._blocks(*self._matched(sample), sampled_rows(len(sample), SHAPE_ROWS))
        first = count + len(self.marked)
        sizes = [] if self.counts is None else [len(self.counts.columns)]
        sizes += [len(column.levels) for column in self.categories]
        others = [np.arange(*span) for span in pairwise(accumulate(sizes, initial=first))]
        found = salient.distinctive(blocks[0][:, :count], others, room=components // 4)
        return self._with_axes(blocks, found, components)

    def with_decisive(self, table: Table, nodes: Array, targets: Array) -> Preparation:
        """Adds axes for the columns of a wide table that decide these nodes' 0/1 targets."""
        if self._columns < salient.WIDE:
            return self
        few = sampled_rows(len(nodes), SHAPE_ROWS)
        blocks = self._blocks(*self._matched(table), nodes[few])
        assert self.projection is not None
        leading = replace(self.projection, axes=self.projection.axes[:, :LEADING].copy())
        found = salient.decisive(blocks, self._owners, leading(*blocks), targets[few])
        return self._with_axes(blocks, found)

    def _with_axes(
        self, blocks: list[Matrix], found: list[salient.Salient], most: int | None = None
    ) -> Preparation:
        """Adds an axis for each prepared column that was found, after the principal ones. Beyond
        `most` axes, the last of those make room."""
        if not found:
            return self
        assert self.projection is not None
        assert self.variances is not None
        spreads, columns = salient.column_variances(blocks), [own for own, _ in found]
        gains = [share / (spreads[own].sum() + 1e-9) for own, share in found]
        chosen, gain = np.concatenate(columns), np.repeat(gains, list(map(len, columns)))
        own_axes = np.zeros((self._columns, len(chosen)))
        own_axes[chosen, np.arange(len(chosen))] = np.sqrt(gain)
        kept = slice(None if most is None else most - len(chosen))
        axes = np.hstack([self.projection.axes[:, kept], own_axes])
        variances = np.concatenate([self.variances[kept], gain * spreads[chosen]])
        axes = (axes / np.sqrt(variances.sum())).astype(np.float32)
        return replace(
            self,
            projection=Projection(self.projection.mean, axes),
            variances=(variances / variances.sum()).astype(np.float32),
        )

    def transform(self, table: Table | None) -> Array:
        """The prepared rows, in float32."""
        if table is None:
            raise ValueError(
                f"this model was fitted on {self.num_numbers + len(self._worded)} features, "
                "but none were given"
            )
        numbers, places = self._matched(table, reports_lost=True)

        def prepared(rows: slice) -> Array:
            blocks = self._blocks(numbers, places, rows)
            if self.projection is not None and self.counts is not None and self.total is not None:
                counts = numeric.as_sparse([group.take(rows) for group in numbers])
                totals = RowTotal.logarithms(counts, self.counts.columns) - self.total.centre
                return np.column_stack([self.projection(*blocks), self.total.scale * totals])
            if self.projection is not None:
                return self.projection(*blocks)
            return np.hstack([b.toarray() if checks.is_sparse(b) else b for b in blocks])

        return linalg.by_blocks(len(table), self.width, prepared, len(self.dense))

    def weighted_counts(self, table: Table) -> Matrix | None:
        """The sparse columns of counts by tf-idf, if there are any."""
        return self.counts and self.counts.apply(numeric.as_sparse(self._matched(table)[0]))

    def _matched(self, table: Table, reports_lost: bool = False) -> tuple[list[Numbers], Array]:
        """The numeric columns in the fit's order, and each row's place for each category."""
        table = _in_kinds(table, self.names, self._worded)
        numbers = [group for group in table.columns if isinstance(group, Numbers)]
        words = _categories(table)
        found = {name: (group, c) for group in numbers for c, name in enumerate(group.names)}
        missing = [name for name in self._worded if name not in words]
        by_name = bool(self.names and table.names)
        missing += [name for name in self.names if by_name and name not in found]
        if missing:
            raise ValueError(
                f"this model was fitted on {len(missing)} column(s) that the features lack, "
                f"such as {missing[0]!r}; theirs start {table.names[:3]}"
            )
        if by_name and tuple(found) != self.names:
            numbers = [
                Numbers(group.values[:, [c]]) for group, c in map(found.__getitem__, self.names)
            ]
        elif self._worded and not self.num_numbers:
            numbers = []
        if (width := sum(group.values.shape[1] for group in numbers)) != self.num_numbers:
            raise ValueError(
                f"this model was fitted on {self.num_numbers} features, but x has {width}"
            )
        places, first = np.full((len(table), len(self.categories)), -1, np.int32), 0
        for c, column in enumerate(self.categories):
            places[:, c] = words[column.name].places_in(column.levels, first)
            first += len(column.levels)
            if reports_lost:
                words[column.name].report_lost(column.levels)
        return [*numbers, *(text(words[text.name]) for text in self.texts)], places

    def _blocks(
        self, numbers: Sequence[Numbers], places: Array, rows: Array | slice
    ) -> list[Matrix]:
        """Some rows of the scaled columns, the weighted counts, and the categories."""
        numbers, places = [group.take(rows) for group in numbers], places[rows]
        blocks = []
        if len(self.dense):
            out = np.empty((len(places), len(self.dense) + len(self.marked)), np.float32)
            scaled = out[:, : len(self.dense)]
            for values, columns in numeric.dense_blocks(numbers, self.dense, self.offsets):
                scaled[:, columns] = (
                    values if self.scaling is None else self.scaling.apply(values, columns)
                )
            is_blank = np.isnan(scaled)
            out[:, len(self.dense) :] = is_blank[:, self.marked]
            np.copyto(scaled, 0, where=is_blank)
            blocks.append(out)
        if self.counts is not None:
            blocks.append(self.counts.apply(numeric.as_sparse(numbers)))
        if self.categories:
            blocks.append(one_hot(places, sum(len(column.levels) for column in self.categories)))
        return blocks


def _in_kinds(table: Table, as_numbers: Sequence[str], categorical: Sequence[str]) -> Table:
    """With these columns as numbers and as categories, however their cells look in this table."""
    words, columns = _categories(table), list(table.columns)
    numbers = {n: (g, c) for g in columns if isinstance(g, Numbers) for c, n in enumerate(g.names)}
    for name in (name for name in as_numbers if name not in numbers and name in words):
        values = np.array([*map(cells.number, words[name].levels), None], float)[words[name].codes]
        if lost := np.count_nonzero(np.isnan(values) & (words[name].codes >= 0)):
            messages.warn(
                f"{lost:,} cells of the column {name!r} are no numbers, and count as blank"
            )
        columns.append(Numbers(values[:, None], [name]))
    found = [
        cells.as_categories(name, numbers[name][0].values[:, numbers[name][1]])
        for name in categorical
        if name not in words and name in numbers
    ]
    used = [g for g in columns if isinstance(g, Numbers) or g.name not in as_numbers]
    return Table(used, None, [*table.left_out, *found])


def _categories(table: Table) -> dict[str, Categories]:
    """Its columns of words by name, also those that it leaves out."""
    return {g.name: g for g in (*table.left_out, *table.columns) if isinstance(g, Categories)}
