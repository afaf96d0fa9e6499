"""The columns of data frames: pandas', polars' and Arrow's. None of those is required."""

from __future__ import annotations

from decimal import Decimal
from importlib.util import find_spec
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait.tables import arrow, cells
from graphgait.tables.sample import Sample
from graphgait.tables.table import Categories, Columns, Numbers


class Frame:
    """A data frame's columns by number. A pandas index that says something is `index`."""

    def __init__(self, native: Any) -> None:
        import narwhals.stable.v2 as nw

        self.index: Frame | None = None
        if checks.is_instance(native, "pandas", "Series"):
            native = native.to_frame()
        if checks.is_instance(native, "pandas", "DataFrame"):
            if not np.array_equal(native.index, np.arange(len(native))):
                self.index = Frame(native.index.to_flat_index().to_frame(index=False))
            #: Whether the columns have names, and not the numbers that pandas makes up.
            self.named = all(isinstance(name, str) for name in native.columns)
            self.names = list(map(str, native.columns))
            native = native.set_axis(list(map(str, range(len(self.names)))), axis=1)
        else:
            if checks.is_instance(native, "polars", "LazyFrame"):
                native = native.collect()
            if checks.is_instance(native, "pyarrow", "RecordBatch"):
                import pyarrow as pa

                native = pa.Table.from_batches([native])
            if checks.is_instance(native, "pyarrow", "Table"):
                native = native.from_arrays(list(map(arrow.plain, native)), native.column_names)
            self.named, self.names = True, nw.from_native(native, eager_only=True).columns
        self._series = list(nw.from_native(native, eager_only=True).iter_columns())

    def __len__(self) -> int:
        return len(self._series[0]) if self._series else 0

    def head(self, column: int, count: int) -> list[str]:
        """The first cells as a text file would have them."""
        return list(map(_text, _cells(self._series[column].head(count))))

    def sample(self) -> Sample:
        """The first rows of the first columns, as a text file would have them."""
        heads = [self.head(column, 1000) for column in range(min(len(self.names), 100))]
        rows = list(zip(*heads, strict=True))
        return Sample(self.names if self.named else (), rows, len(self.names))

    def is_text(self, column: int) -> bool:
        """Whether the column's type is none of numbers, truth values and times."""
        import narwhals.stable.v2 as nw

        kind = self._series[column].dtype
        return not (kind.is_numeric() or kind.is_temporal() or kind == nw.Boolean)

    def is_nested(self, column: int) -> bool:
        """Whether the column holds lists or records."""
        series = self._series[column]
        first = series.drop_nulls().head(1).to_list()
        return series.dtype.is_nested() or any(isinstance(v, list | np.ndarray) for v in first)

    def cells(self, column: int) -> list[Any]:
        """The cells as Python's objects, and None for a blank."""
        return _cells(self._series[column])

    def ids(self, column: int) -> tuple[Array, Array | None]:
        """A column of ids: integers as they are; or the distinct ids, and each row's place."""
        series, name = self._series[column], self.names[column]
        if self.is_nested(column):
            raise ValueError(f"the column {name!r} holds lists, not ids; give each its own row")
        if series.null_count():
            row = series.is_null().to_numpy().argmax()
            raise ValueError(f"row {row} has no id in the column {name!r}")
        if series.dtype.is_integer() or series.dtype.is_float():
            values = series.to_numpy()
            if np.can_cast(values.dtype, np.int64):
                return values, None
            if values.dtype.kind == "f" and np.isnan(values).any():
                raise ValueError(
                    f"row {np.isnan(values).argmax()} has no id in the column {name!r}"
                )
            if (values == np.floor(values)).all() and (np.abs(values) < 2**53).all():
                return values.astype(np.int64), None
        codes, levels = _encode(series)
        return node_ids.as_ids(map(_plain, levels)), codes

    def packed(self, column: int) -> list[tuple[Array, Array]] | None:
        """A column of strings as Arrow's offsets and bytes, if it can be had so."""
        import narwhals.stable.v2 as nw

        series = self._series[column]
        if series.dtype != nw.String or series.null_count() or not find_spec("pyarrow"):
            return None
        return arrow.packed(series.to_native())

    def row_ids(self, column: int) -> Array:
        """Each row's id."""
        ids, places = self.ids(column)
        return node_ids.as_ids(ids) if places is None else node_ids.frozen(ids[places])

    def values(self, column: int) -> Columns:
        """A column as numbers or categories."""
        import narwhals.stable.v2 as nw

        series, name = self._series[column], self.names[column]
        kind, has_blanks = series.dtype, series.null_count() > 0
        if self.is_nested(column):
            return cells.vectors(name, self._rows(column))
        if kind in (nw.Datetime, nw.Date):
            series = series.cast(nw.Datetime("ms")) if kind == nw.Date else series
            values = series.dt.timestamp("ms").cast(nw.Float64).to_numpy() / 1000
        elif kind == nw.Duration:
            values = series.dt.total_milliseconds().cast(nw.Float64).to_numpy() / 1000
        elif kind == nw.Float32 or (kind.is_integer() and not has_blanks):
            values = series.to_numpy()
        elif kind.is_numeric() or kind == nw.Boolean:
            values = series.cast(nw.Float64).to_numpy()
        else:
            codes, levels = _encode(series)
            texts = [_text(_plain(level)) for level in levels]
            if kind in (nw.Categorical, nw.Enum) and 2 * len(levels) <= len(codes):
                return Categories(name, codes, texts)
            return cells.interpret(name, codes, texts)
        return Numbers(values[:, None], [name])

    def _rows(self, column: int) -> Any:
        series, name = self._series[column], self.names[column]
        if series.implementation.is_pyarrow():
            return arrow.as_rows(name, series.to_native())
        lists = _cells(series)
        blank = [np.nan] * next(len(row) for row in lists if row is not None)
        try:
            return np.array([blank if row is None else row for row in lists], np.float64)
        except (ValueError, TypeError):
            raise ValueError(
                f"the column {name!r} must hold lists of equally many numbers"
            ) from None


def make_frame(ids: Array, z: Array, backend: str) -> Any:
    """A frame of `id`, `side` where the ids have sides, and `z0`, `z1`..."""
    import narwhals.stable.v2 as nw

    plain = np.asarray(ids)
    columns: dict[str, Any] = {"id": plain}
    if plain.dtype == object:
        is_uniform = len(set(map(type, plain))) == 1
        columns["id"] = plain.tolist() if is_uniform else node_ids.as_text(plain)
    if node_ids.num_left(ids) is not None:
        columns["side"] = node_ids.side_names(ids).tolist()
    columns |= {f"z{c}": values for c, values in enumerate(z.T.copy())}
    return nw.from_dict(columns, backend=backend).to_native()  # type: ignore[arg-type]


def _cells(series: Any) -> list[Any]:
    pairs = zip(series.to_list(), series.is_null().to_list(), strict=True)
    return [None if blank or (isinstance(v, float) and v != v) else v for v, blank in pairs]


def _plain(value: Any) -> Any:
    """Bytes as text, and a whole decimal as an integer."""
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.hex()
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return value


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _encode(series: Any) -> tuple[Array, list[Any]]:
    """Each row's place among the distinct values, or -1 for a blank. narwhals has no such call."""
    native = series.to_native()
    if series.implementation.is_pyarrow():
        encoded = native.dictionary_encode().unify_dictionaries().combine_chunks()
        return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()
    if series.implementation.is_pandas_like():
        codes, levels = native.factorize()
        return codes, levels.tolist()
    levels = native.drop_nulls().unique(maintain_order=True)
    codes = native.replace_strict(levels, np.arange(len(levels), dtype=np.int32), default=-1)
    return codes.to_numpy(), levels.to_list()
