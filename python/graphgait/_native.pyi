from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Self, final

from numpy.typing import NDArray

type _Array = NDArray[Any]
type _Sparse = tuple[_Array, _Array, _Array, int]
type _Raw = tuple[str, str, Sequence[int], _Array]
type _Metric = tuple[str, float, _Array | None]
type _Progress = Callable[[int, int], object] | None
type _Dialect = tuple[int | None, bool]
type _Row = tuple[int, list[str], bool]
type _Skipped = tuple[int, _Row | None]
type _Ids = _Array | list[str]
type _Rows = tuple[_Array, _Array, _Array | None]
type _Step = tuple[str, Sequence[int], _Array | None]
type _Plan = tuple[Sequence[Any], Sequence[Any], int, Sequence[_Step]]
type _Candidates = tuple[Sequence[int], _Array, int, _Array, int | None, _Rows]
type _Route = Timeline | Sequence[Csr]
type _Coded = tuple[_Ids, _Array]

__all__ = [
    "BLANKS",
    "MAX_LINE_BYTES",
    "MAX_NODES",
    "MAX_PATTERN_LENGTH",
    "MAX_WALK_LENGTH",
    "CellError",
    "Csr",
    "Names",
    "Stored",
    "Text",
    "Timeline",
    "Walks",
    "__version__",
    "anonymize",
    "available_threads",
    "best_targets",
    "bin_columns",
    "checksum",
    "clustering",
    "ensure_memory",
    "force_simd",
    "gated_sum",
    "grow_tree",
    "knn",
    "knn_sparse",
    "memory_available",
    "memory_capacity",
    "mine_rules",
    "order_ids",
    "pair_signals",
    "parse_dates",
    "parse_number",
    "partition",
    "pattern_count",
    "pattern_triples",
    "patterns",
    "receptive_terms",
    "relabel",
    "rule_witnesses",
    "sample_arcs",
    "sample_targets",
    "simd_levels",
    "smooth",
    "source_vectors",
    "sparse_times_dense",
    "sum_trees",
    "train_skipgram",
    "write_arrays",
]

__version__: str
BLANKS: list[str]
MAX_NODES: int
MAX_WALK_LENGTH: int
MAX_PATTERN_LENGTH: int
MAX_LINE_BYTES: int

class CellError(ValueError): ...

@final
class Csr:
    def __new__(
        cls, indptr: _Array, indices: _Array, weights: _Array | None, directed: bool
    ) -> Self: ...
    @staticmethod
    def from_edges(
        ends: tuple[_Array, _Array],
        weights: _Array | None,
        directed: bool | None,
        num_nodes: int | None,
        threads: int | None,
    ) -> Csr: ...
    @property
    def num_nodes(self) -> int: ...
    @property
    def num_edges(self) -> int: ...
    @property
    def num_loops(self) -> int: ...
    @property
    def directed(self) -> bool: ...
    @property
    def indptr(self) -> _Array: ...
    @property
    def indices(self) -> _Array: ...
    @property
    def weights(self) -> _Array | None: ...

@final
class Timeline:
    def __new__(
        cls, num_nodes: int, ends: tuple[_Array, _Array], moments: _Array, weights: _Array | None
    ) -> Self: ...

@final
class Walks:
    def __new__(
        cls,
        graph: Csr,
        law: tuple[int, float, float, int, bool, Sequence[_Route] | None],
        starts: _Array | None,
        per_start: int,
        threads: int | None,
    ) -> Self: ...
    def rows(self, start: int, stop: int) -> _Array: ...
    def distribution(self, start: int, stop: int) -> tuple[_Array, _Array, _Array, _Array]: ...

@final
class Stored:
    def __new__(cls, path: PathLike[str]) -> Self: ...
    @property
    def description(self) -> str: ...
    def arrays(self) -> list[_Raw]: ...
    def graph(self, directed: bool, mapped: bool) -> Csr: ...

@final
class Text:
    def __new__(cls, stream: Any) -> Self: ...
    def head(self, size: int) -> str: ...
    def preview(self, dialect: _Dialect, limit: int) -> list[_Row]: ...
    def table(self, layout: Any) -> tuple[_Coded, list[_Coded], _Array, _Array, _Skipped]: ...
    def graph(self, layout: Any, directed: bool) -> tuple[Csr, _Ids, int, list[int], _Skipped]: ...

@final
class Names:
    def __new__(cls, ids: _Ids, delimiter: int) -> Self: ...
    def write(
        self, write: Callable[[Any], object], nodes: _Array, values: _Array, threads: int | None
    ) -> None: ...

def ensure_memory(bytes: float, what: str) -> None: ...
def memory_available() -> float: ...
def memory_capacity() -> float: ...
def available_threads() -> int: ...
def simd_levels() -> list[str]: ...
def force_simd(level: str) -> None: ...
def anonymize(walks: _Array, threads: int | None) -> _Array: ...
def pattern_count(length: int) -> int: ...
def patterns(length: int) -> _Array: ...
def knn(
    x: tuple[_Array, tuple[_Array, _Sparse] | None],
    k: int,
    metric: _Metric,
    approximation: tuple[float, int, _Array | None] | None,
    threads: int | None,
    progress: _Progress,
) -> tuple[_Array, _Array]: ...
def knn_sparse(
    x: _Sparse,
    queries: tuple[int, _Sparse] | None,
    k: int,
    metric: _Metric,
    threads: int | None,
    progress: _Progress,
) -> tuple[_Array, _Array]: ...
def sparse_times_dense(a: _Sparse, x: _Array, threads: int | None) -> _Array: ...
def smooth(
    step: tuple[Csr, _Array | None, _Array, _Array],
    signal: tuple[_Array, _Array] | _Array,
    columns: tuple[int, int],
    weights: Sequence[float],
    threads: int | None,
    progress: _Progress,
) -> _Array: ...
def partition(
    graph: Csr,
    weights: tuple[_Array | None, _Array],
    most: int,
    seed: int,
    is_serial: bool,
    threads: int | None,
) -> _Array: ...
def clustering(graph: Csr, threads: int | None) -> _Array: ...
def pair_signals(
    data: _Plan,
    formula: tuple[Sequence[_Step], Sequence[int]],
    pairs: tuple[_Array, _Array],
    threads: int | None,
) -> _Array: ...
def source_vectors(
    data: _Plan, sources: _Array, threads: int | None, progress: _Progress
) -> tuple[_Array, _Array, _Array]: ...
def best_targets(
    data: _Plan,
    formulas: tuple[Sequence[_Step], Sequence[_Step]],
    search: tuple[_Candidates, tuple[float, int, int]],
    asked: tuple[_Array, int],
    threads: int | None,
    progress: _Progress,
) -> tuple[_Array, _Array]: ...
def bin_columns(x: _Array, edges: _Array, threads: int | None) -> _Array: ...
def grow_tree(
    bins: _Array, derivatives: _Array, sample: tuple[_Array, _Array], depth: int
) -> tuple[_Array, _Array, _Array]: ...
def sum_trees(
    bins: _Array, splits: tuple[_Array, _Array], leaves: _Array, threads: int | None
) -> _Array: ...
def mine_rules(
    data: _Plan, examples: tuple[_Rows, _Array], count: int, threads: int | None
) -> tuple[tuple[_Array, _Array, _Array], _Array, _Array]: ...
def rule_witnesses(
    data: _Plan, rules: tuple[int, int], pairs: tuple[_Array, _Array], threads: int | None
) -> tuple[_Array, _Array, _Array]: ...
def sample_targets(
    data: _Plan,
    weighted: tuple[_Candidates, Sequence[_Step]],
    asked: tuple[_Array, _Rows],
    draws: tuple[float, int],
    threads: int | None,
) -> tuple[_Array, _Array, _Array]: ...
def gated_sum(
    a: tuple[_Array, _Array],
    b: tuple[_Array, _Array],
    into: tuple[int, _Array],
    threads: int | None,
) -> _Array: ...
def receptive_terms(
    walks: Walks, nodes: _Array, sample: tuple[int, int] | None, radius: int | None
) -> tuple[_Array, _Array, _Array]: ...
def pattern_triples(shares: _Sparse, mean: _Array, count: int, seed: int) -> _Array: ...
def sample_arcs(
    graph: Csr, nodes: _Array, fanout: int, seed: int, threads: int | None
) -> tuple[_Array, _Array]: ...
def relabel(targets: _Array, members: _Array) -> tuple[_Array, _Array]: ...
def write_arrays(path: PathLike[str], description: str, arrays: Sequence[_Raw]) -> None: ...
def checksum(description: str, arrays: Sequence[_Raw]) -> str: ...
def order_ids(columns: Sequence[_Ids | tuple[_Array, _Array]]) -> _Coded: ...
def parse_dates(fields: Sequence[str], format: str | None) -> _Array | None: ...
def parse_number(field: str, decimal_comma: bool) -> float | None: ...
def train_skipgram(
    graph: tuple[Csr, _Route | None],
    model: object,
    matrices: tuple[_Array, _Array],
    movable: _Array | None,
    threads: int | None,
    progress: _Progress,
) -> None: ...
