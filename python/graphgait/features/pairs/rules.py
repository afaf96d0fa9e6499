"""What a typed graph shows of each relation: the paths that predict it, and who has it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from graphgait import _native
from graphgait._core import checks, threads
from graphgait._core.checks import Array
from graphgait.features.pairs.formulas import Links
from graphgait.features.pairs.graphs import stable_order
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.programs import Program
from graphgait.features.pairs.tables import Dense, Patched, Rows, Sparse
from graphgait.storage.records import Record

ARCS = Links("typed.relations"), Links("typed.ends")
PATHS = Links("rules.paths")
#: The rules are grouped by their steps: one, two, and more.
LENGTHS = ("one_step", "two_step", "long")
#: The paths that are tried for each relation and direction.
RULES = 96
#: The arcs that they are measured on, in all; but at least so many for each relation.
EXAMPLES, FEWEST_EXAMPLES = 40_000, 100
#: Which relations go together is counted on at most so many nodes.
ROLE_NODES = 50_000


@dataclass(frozen=True, eq=False)
class Rules(Record, tag="relation_rules"):
    """By the relations' codes."""

    #: Each rule's sequence of codes.
    paths: Rows
    #: Its confidence and its recall.
    measures: Array
    #: Where the rules of each code and each of the `LENGTHS` start.
    starts: Array
    #: For each code, the fourth root of the chance that a node with each other code is its end.
    roles: Rows
    #: For each code, its `arcs`, its `sources`, its `ends`, and the `most` arcs that an end has.
    sizes: Mapping[str, Array]

    def __post_init__(self) -> None:
        self.require_shapes(measures=(len(self.paths), 2))
        self.require_shapes(starts=(len(LENGTHS) * len(self.roles) + 1,))

    @classmethod
    def mine(cls, index: PairIndex, rng: np.random.Generator) -> Rules:
        """From an index without updates."""
        codes, counts = 2 * len(index.relations), index.sparse["typed.counts"].base
        arcs, reverse = np.bincount(counts.indices, counts.values, codes), np.arange(codes) ^ 1
        sources, most = np.bincount(counts.indices, minlength=codes), np.zeros(codes, np.float32)
        np.maximum.at(most, counts.indices, counts.weights)
        sizes = {"arcs": arcs, "sources": sources, "ends": sources[reverse], "most": most[reverse]}

        examples = _examples(index, arcs, rng)
        found, owners, measures = _native.mine_rules(_plan(index), examples, RULES, threads.count())
        paths = Rows(*found[:2])
        groups = len(LENGTHS) * owners + paths.lengths.clip(max=len(LENGTHS)) - 1
        order = stable_order(groups)
        starts = groups[order].searchsorted(np.arange(len(LENGTHS) * codes + 1))
        roles = _roles(counts[rng.permutation(index.size)[:ROLE_NODES]], codes)[reverse]
        sizes = {name: values.astype(np.float32) for name, values in sizes.items()}
        return cls(paths[order], measures.reshape(-1, 2)[order], starts, roles, sizes)

    @cached_property
    def _matrices(self) -> dict[str, Patched]:
        count = len(self.roles)
        single = Rows(np.arange(count + 1), np.zeros(count, np.int32))
        rows = {f"relation.{name}": replace(single, values=v) for name, v in self.sizes.items()}
        rows |= {PATHS.name: self.paths, "relation.roles": self.roles}
        rows["relation.is_reverse"] = replace(single, values=np.arange(count, dtype=np.float32) % 2)
        matrices: dict[str, Patched] = {name: Sparse.of(own) for name, own in rows.items()}
        return matrices | {"rules.measures": Dense.of(self.measures)}

    def on(self, index: PairIndex, code: int) -> PairIndex:
        """The index with all that the formulas of one relation read."""
        starts = self.starts[len(LENGTHS) * code :][: len(LENGTHS) + 1].tolist()
        bounds = {f"rules_{place}": start for place, start in enumerate(starts)}
        return asking(index.having(self._matrices), code, **bounds)

    def witnesses(self, index: PairIndex, code: int, src: Array, dst: Array) -> Rows:
        """For each pair, the nodes after the source on one path of each rule that joins it. Their
        values are the rule's number."""
        first, last = self.starts[[len(LENGTHS) * code, len(LENGTHS) * (code + 1)]].tolist()
        pairs = checks.clean(src, np.int32), checks.clean(dst, np.int32)
        plan = _plan(self.on(index, code), PATHS)
        return Rows(*_native.rule_witnesses(plan, (first, last), pairs, threads.count()))


def asking(index: PairIndex, code: int, **more: int) -> PairIndex:
    """The index, with the values of the formulas' parameters for one relation."""
    ones = np.ones(1, np.float32)
    codes = Rows(np.arange(3), np.array([code, code ^ 1], np.int32), ones.repeat(2))
    return replace(index.having({"asked": Sparse.of(codes)}), parameters={"relation": code, **more})


def _plan(index: PairIndex, *more: Links) -> tuple[Any, ...]:
    program = Program()
    program.sparse = {matrix: place for place, matrix in enumerate((*ARCS, *more))}
    return program.plan(index)


def _examples(index: PairIndex, sizes: Array, rng: np.random.Generator) -> tuple[Any, Array]:
    """A row of sources for each code, and their targets."""
    relations, ends = (index.sparse[matrix.name].base for matrix in ARCS)
    quota = max(EXAMPLES / max(int(np.count_nonzero(sizes)), 1), FEWEST_EXAMPLES)
    rates = (quota / sizes.clip(min=1)).astype(np.float32)[relations.indices]
    (chosen,) = np.nonzero(rng.random(len(rates), np.float32) < rates)
    chosen = chosen[stable_order(relations.indices[chosen])]
    sources = ends.indptr.searchsorted(chosen, "right").astype(np.int32) - 1
    lengths = np.bincount(relations.indices[chosen], minlength=len(sizes))
    return Rows.of_lengths(lengths, sources, None).native(), ends.indices[chosen]


def _roles(counts: Rows, codes: int) -> Rows:
    """Row `a` has, for each code, the chance that a node with it has `a` too, as a fourth root."""
    has = replace(counts, values=None).to_scipy(codes)
    both = (has.T @ has).tocsr()
    both.sort_indices()
    chances = both.data / (both.diagonal()[both.indices] + 1)
    return Rows(
        both.indptr.astype(np.int64),
        both.indices.astype(np.int32),
        chances.astype(np.float32) ** 0.25,
    )
