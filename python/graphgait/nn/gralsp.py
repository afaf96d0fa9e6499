"""GraLSP: Jin, Song and Shi, "Graph Neural Networks with Local Structural Patterns", 2020."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphgait.nn.ops import add_rows, gated_sum, take_rows, xavier


class Neighbourhoods(NamedTuple):
    """The terms of Eq. 6 for some target nodes: one for each walk and position in its radius.

    Args:
        targets: Each target's row among the layer's inputs, or None if they are the same nodes.
        owners: Each term's target, as a position in `targets`.
        members: The input row of the node that each term's walk visits.
        kinds: The pattern of each term's walk, as a position in `patterns`.
        patterns: The distinct patterns, as rows of the pattern table.
        radii: The terms that a walk of each of those gives.

    Example:
        >>> import torch
        >>> one = torch.zeros(1, dtype=torch.int32)
        >>> reads_node_1 = gg.nn.Neighbourhoods(None, one, one + 1, one, one, torch.ones(1))
    """

    targets: Tensor | None
    owners: Tensor
    members: Tensor
    kinds: Tensor
    patterns: Tensor
    radii: Tensor


class GraLSPBatch(NamedTuple):
    """One training step. Anchors, contexts and negatives are rows of the last layer's output.

    Args:
        x: The features that the first layer reads.
        neighbourhoods: One for each layer.
        anchors: The nodes whose context is given.
        contexts: Anchors by nodes that a walk from the anchor reaches within the window.
        negatives: Drawn by a power of their degree, and shared by all anchors.
        triples: Rows of two over-represented patterns and an under-represented one.
        targets: For the feature loss, a vector of length 1 for each row of the output.
        node_weight: The weight of the node loss.

    Example:
        >>> import torch
        >>> one = torch.zeros(1, dtype=torch.int32)
        >>> hood = gg.nn.Neighbourhoods(None, one, one + 1, one, one, torch.ones(1))
        >>> no_triples = torch.zeros(0, 3, dtype=torch.int32)
        >>> batch = gg.nn.GraLSPBatch(torch.eye(2), [hood], one, one[None], one, no_triples)
        >>> gg.nn.GraLSPModel([2, 4], num_patterns=1).loss(batch).shape
        torch.Size([])
    """

    x: Tensor
    neighbourhoods: Sequence[Neighbourhoods]
    anchors: Tensor
    contexts: Tensor
    negatives: Tensor
    triples: Tensor
    targets: Tensor | None = None
    node_weight: float = 1.0


class GraLSPLayer(nn.Module):
    """Eqs. 6, 7, 10 and 11, before the activation.

    As written, Eq. 6 takes a mean of terms that Eq. 10 has already normalised, which shrinks the
    neighbours' part by the number of walks. Unless `normalize_twice`, the mean is weighted by
    the attention instead.

    Args:
        inputs, outputs, pattern_dim: The widths of a row, of the result, and of a pattern.
        attention, amplification, normalize_twice: As for `GraLSP`.
        generator: For the initial weights.

    Example:
        >>> import torch
        >>> one = torch.zeros(1, dtype=torch.int32)
        >>> hood = gg.nn.Neighbourhoods(None, one, one + 1, one, one, torch.ones(1))
        >>> gg.nn.GraLSPLayer(3, 4, 5)(torch.ones(2, 3), torch.ones(1, 5), hood).shape
        torch.Size([2, 4])
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        pattern_dim: int,
        attention: bool = True,
        amplification: bool = True,
        normalize_twice: bool = False,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.normalize_twice = normalize_twice
        self.own = xavier(inputs, outputs, generator)  # U
        self.around = xavier(inputs, outputs, generator)  # V
        # Eq. 10's bias is left out: it cancels in the softmax.
        self.attention = xavier(pattern_dim, 1, generator) if attention else None  # P
        self.gate = xavier(pattern_dim, inputs, generator) if amplification else None  # Q
        self.gate_bias = nn.Parameter(self.own.new_zeros(inputs)) if amplification else None  # r

    def forward(self, h: Tensor, u: Tensor, hood: Neighbourhoods) -> Tensor:
        """`h` has a row for each input node, and `u` one for each pattern (Eq. 5)."""
        # Attention and amplification depend on the pattern alone, so each is a small table.
        u = take_rows(u, hood.patterns)
        weights = u.new_ones(len(u), 1)
        if self.attention is not None:
            logits = (u @ self.attention).to(u.dtype)
            weights = (logits - logits.max().detach()).clamp(min=-30).exp()
        amplification = u.new_ones(1, h.shape[1])
        if self.gate is not None and self.gate_bias is not None:
            amplification = torch.sigmoid(u @ self.gate + self.gate_bias)

        rows = len(h if hood.targets is None else hood.targets)

        def per_target(values: Tensor) -> Tensor:
            return add_rows(values.new_zeros(rows), hood.owners, values)[:, None]

        terms = take_rows(weights[:, 0], hood.kinds)
        total = per_target(terms)
        if self.normalize_twice:
            each_walk_once = terms / take_rows(hood.radii, hood.kinds)
            total = per_target(each_walk_once) * per_target(torch.ones_like(terms))
        a = gated_sum(h, hood.members, weights * amplification, hood.kinds, rows, hood.owners)
        own = h if hood.targets is None else take_rows(h, hood.targets)
        return own @ self.own + (a @ self.around) * total.reciprocal()


def node_loss(
    anchors: Tensor, contexts: Tensor, negatives: Tensor, k: int, temperature: float = 1.0
) -> Tensor:
    """Eq. 13, as a mean over pairs, with the sign that the paper misprints in its second term."""
    near = (anchors[:, None] * contexts).sum(dim=2) / temperature
    far = anchors @ negatives.T / temperature
    return -_mean(functional.logsigmoid(near)) - k * _mean(functional.logsigmoid(-far))


def walk_loss(u: Tensor, triples: Tensor) -> Tensor:
    """Eq. 12, as a mean over triples."""
    first, second, rare = (take_rows(u, column) for column in triples.T)
    return -_mean(functional.logsigmoid((first * (second - rare)).sum(dim=1)))


def _mean(values: Tensor) -> Tensor:
    """Zero for no values: a graph may have no edges, or the same patterns everywhere."""
    return values.sum() / max(values.numel(), 1)


class GraLSPModel(nn.Module):
    """The pattern table and the layers (Eqs. 5 to 11), and their objective (Eq. 14).

    The last layer is linear and then normalised; with `last_relu` it is Eq. 7 as written.

    Args:
        sizes: The widths of the features and of each layer.
        num_patterns: The rows of the pattern table.
        pattern_dim, attention, amplification, normalize_twice, last_relu: As for `GraLSP`.
        negatives, temperature, mu: As for `GraLSP`.
        generator: For the initial weights.
        joint: Whether the node loss trains the pattern table too, as in Eq. 14.
        feature_weight: The weight of the cosine distance to a batch's `targets`, if it has any.

    Example:
        >>> import torch
        >>> one = torch.zeros(1, dtype=torch.int32)
        >>> hood = gg.nn.Neighbourhoods(None, one, one + 1, one, one, torch.ones(1))
        >>> gg.nn.GraLSPModel([3, 4], num_patterns=1)(torch.ones(2, 3), [hood]).shape
        torch.Size([2, 4])
    """

    def __init__(
        self,
        sizes: Sequence[int],
        num_patterns: int,
        pattern_dim: int = 30,
        attention: bool = True,
        amplification: bool = True,
        normalize_twice: bool = False,
        last_relu: bool = False,
        negatives: int = 2,
        temperature: float = 0.5,
        mu: float = 0.1,
        generator: torch.Generator | None = None,
        joint: bool = False,
        feature_weight: float = 0.4,
    ) -> None:
        super().__init__()
        self.last_relu, self.joint, self.feature_weight = last_relu, joint, feature_weight
        self.negatives, self.temperature, self.mu = negatives, temperature, mu
        self.patterns = xavier(num_patterns, pattern_dim, generator)
        self.layers = nn.ModuleList(
            GraLSPLayer(a, b, pattern_dim, attention, amplification, normalize_twice, generator)
            for a, b in pairwise(sizes)
        )

    def layer(self, depth: int, h: Tensor, hood: Neighbourhoods) -> Tensor:
        h = self.layers[depth](h, self.patterns if self.joint else self.patterns.detach(), hood)
        return (
            h.relu() if depth + 1 < len(self.layers) or self.last_relu else functional.normalize(h)
        )

    def forward(self, x: Tensor, neighbourhoods: Sequence[Neighbourhoods]) -> Tensor:
        for depth, hood in enumerate(neighbourhoods):
            x = self.layer(depth, x, hood)
        return x

    def loss(self, batch: GraLSPBatch) -> Tensor:
        h = self(batch.x, batch.neighbourhoods)
        anchors, negatives = take_rows(h, batch.anchors), take_rows(h, batch.negatives)
        contexts = take_rows(h, batch.contexts.flatten()).view(*batch.contexts.shape, h.shape[1])
        nodes = node_loss(anchors, contexts, negatives, self.negatives, self.temperature)
        loss = batch.node_weight * nodes + self.mu * walk_loss(self.patterns, batch.triples)
        if batch.targets is not None:
            cosines = (functional.normalize(h) * batch.targets).sum(dim=1)
            loss = loss + self.feature_weight * (1 - cosines.mean())
        return loss
