"""Checks the node numbers in a question to a link model."""

from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option
from graphgait.features.pairs.programs import NO_ROWS
from graphgait.features.pairs.tables import Rows
from graphgait.graph import Graph
from graphgait.graph.views import find_relation
from graphgait.neighbours import excluded_rows
from graphgait.tasks.links.state import LinkState


def count(k: Any) -> int:
    """The number of answers."""
    return checks.count("k", k, most=2**31 - 1)


def code(state: LinkState, relation: str) -> int:
    """A relation's code in the index."""
    place, is_reverse = find_relation(state.index.relations, str(relation))
    return 2 * place + is_reverse


def check_repeats(state: LinkState, repeats: bool) -> None:
    """Only a log teaches which pairs come again."""
    if repeats and state.index.clock is None:
        raise InputError(Option("repeats", True), " needs a learned model of a graph with times")


def nodes(state: LinkState, name: str, given: Any, ndim: int = 1) -> Array:
    """Node numbers."""
    given = sorted(given) if isinstance(given, set | frozenset) else given
    numbers, n = checks.integers(name, given, ndim), len(state.nodes)
    if numbers.size and not 0 <= numbers.min() <= numbers.max() < n:
        wrong = numbers[(numbers < 0) | (numbers >= n)][0]
        raise ValueError(f"{name} must hold node numbers from 0 to {n - 1}, not ids or {wrong}")
    return checks.clean(numbers, np.int32)


def among(state: LinkState, given: Any) -> Array | None:
    """The only nodes that may be answers, if there is such a limit."""
    return None if given is None else nodes(state, "among", given)


def pairs(state: LinkState, given: Any) -> Array:
    """Rows of two nodes that could be linked."""
    found = nodes(state, "pairs", given if len(given) else np.zeros((0, 2), int), 2)
    if found.shape[1] != 2:
        raise ValueError(f"pairs must have two columns, but its shape is {found.shape}")
    sides = state.nodes.codes if state.index.bipartite else None
    if sides is not None and len(same := found[np.equal(*sides[found].T)]):
        raise ValueError(
            f"both nodes of the pair {same[0].tolist()} are on one side; those of the right "
            f"side are numbered from {sides.searchsorted(1)}"
        )
    return found


def excluded(state: LinkState, given: Any, asked: Array) -> Rows:
    """For each node that is asked, those that are no answer."""
    if given is None:
        return NO_ROWS
    n = len(state.nodes)
    has_all_rows = isinstance(given, Graph) or np.shape(given)[0] == n != len(asked)
    rows = Rows(*excluded_rows(given, n if has_all_rows else len(asked), n, own=False)[:2])
    return rows[asked] if has_all_rows else rows
