import pytest
import torch

import oracles
from graphgait.compat import random_walk
from helpers import assert_follows, graph

ROW, COL = torch.tensor([2, 0, 1, 0, 1, 0]), torch.tensor([0, 1, 3, 2, 0, 1])


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.5, 2)])
def test_repeated_edges_count_and_a_dead_end_repeats_its_node(p, q):
    walks = random_walk(ROW, COL, torch.zeros(20_000, dtype=torch.long), 3, p, q, seed=0)
    assert (walks.dtype, walks.shape) == (torch.int64, (20_000, 4))
    g = graph([(u, v, 1) for u, v in zip(ROW.tolist(), COL.tolist(), strict=True)], directed=True)
    law = oracles.walk_law(g, 0, 4, p, q)
    assert_follows(
        walks, {tuple(3 if v < 0 else v for v in walk): chance for walk, chance in law.items()}
    )


@pytest.mark.parametrize("coalesced", [True, False])
def test_edge_indices_name_the_edges_taken(coalesced):
    walks, edges = random_walk(
        ROW, COL, torch.arange(5).repeat(9), 4, coalesced=coalesced, return_edge_indices=True
    )
    order = (ROW * 5 + COL).argsort() if coalesced else torch.arange(len(ROW))
    assert torch.equal(edges < 0, walks[:, :-1] >= 3)
    assert torch.equal(ROW[order][edges][edges >= 0], walks[:, :-1][edges >= 0])
    assert torch.equal(COL[order][edges][edges >= 0], walks[:, 1:][edges >= 0])
