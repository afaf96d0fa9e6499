"""MLGCL, from the paper "Multi-Level Graph Contrastive Learning"."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphgait.nn.ops import Block, log_sum_over_others, xavier


class View(NamedTuple):
    """What the encoder needs of one graph for a batch of nodes.

    The first layer's propagation has no parameters before it, so it is done beforehand.

    Args:
        x: `Â X`, for the nodes that the next layer reads.
        shuffled: The same from row-shuffled features, if the graph-level loss is used.
        blocks: Rows of Â for each later layer.
        local: The batch's rows of the local features, for the skip connection.

    Example:
        >>> import torch
        >>> view = gg.nn.View(torch.eye(3), torch.eye(3).flip(0), [])
    """

    x: Tensor
    shuffled: Tensor | None
    blocks: Sequence[Block]
    local: Tensor | None = None


class MLGCLBatch(NamedTuple):
    """The same nodes in both views.

    Args:
        topology: The graph's view.
        other: The second view.
        contrast_weight: The weight of both contrastive losses beside the feature loss.

    Example:
        >>> import torch
        >>> view = gg.nn.View(torch.eye(3), torch.eye(3).flip(0), [])
        >>> gg.nn.MLGCLModel([3, 4]).loss(gg.nn.MLGCLBatch(view, view)).shape
        torch.Size([])
    """

    topology: View
    other: View
    contrast_weight: float = 1.0


class Head(nn.Module):
    """A projection of two layers."""

    def __init__(self, dim: int, generator: torch.Generator | None = None) -> None:
        super().__init__()
        self.first, self.second = xavier(dim, dim, generator), xavier(dim, dim, generator)
        self.bias = nn.Parameter(self.first.new_zeros(dim))

    def forward(self, z: Tensor) -> Tensor:
        return functional.elu(z @ self.first + self.bias) @ self.second


class Skip(nn.Module):
    """A gated skip connection from a node's local features to the output.

    The gates start closed. The features go to the output directions that the last layer leaves
    unused, or else to those of its last inputs, which are the weakest principal components.
    """

    directions: Tensor

    def __init__(self, width: int, last_layer: Tensor) -> None:
        super().__init__()
        basis = torch.linalg.qr(last_layer.detach().T, mode="complete").Q
        self.register_buffer("directions", basis.T[-width:].contiguous())
        self.gates = nn.Parameter(basis.new_zeros(width))

    def forward(self, z: Tensor, local: Tensor) -> Tensor:
        return z + z.detach().norm(dim=1, keepdim=True) * (local * self.gates) @ self.directions

    def loss(
        self, z: Tensor, local: Tensor, feature_weight: float, encoder_weight: float
    ) -> Tensor:
        """The output's cosine distances to the local features and to `z`, for the gates alone."""
        output = self(z.detach(), local)
        to_features = 1 - functional.cosine_similarity(output, local @ self.directions)
        to_encoder = 1 - functional.cosine_similarity(output, z.detach())
        return (feature_weight * to_features + encoder_weight * to_encoder).mean()


def readout(z: Tensor) -> Tensor:
    """Eq. 10. After a linear encoder, shuffling would not change the mean but for the ReLU."""
    return torch.sigmoid(z.relu().mean(dim=0))


def node_loss(a: Tensor, b: Tensor, tau: float) -> Tensor:
    """Minus Eq. 12, as a mean over nodes. The positive counts once in each denominator."""
    a, b = functional.normalize(a), functional.normalize(b)
    others = log_sum_over_others(torch.cat([a, b]) * tau**-0.5)
    return (others.sum() - 2 * (a * b).sum() / tau) / len(a)


def graph_loss(summaries: Tensor, tau: float) -> Tensor:
    """Minus Eq. 14, from the summaries of both views and then of both shuffled views."""
    s = functional.normalize(summaries, eps=1e-5)
    logits = torch.cat([(s[0] @ s[1]).expand(2, 1), s[:2] @ s[2:].T], dim=1) / tau
    return -logits.log_softmax(dim=1)[:, 0].sum()


class MLGCLModel(nn.Module):
    """The shared GCN encoder (Eq. 9), both heads, and the multi-level loss (Eq. 15).

    With `center`, both losses compare vectors less their mean. Otherwise what all have in common
    dominates every cosine, most of all between the four summaries.

    Args:
        sizes: The widths of the features and of each layer.
        relu, orthogonal, node_head, center, tau, node_weight, graph_weight: As for `MLGCL`.
        generator: For the initial weights.
        local_width: The number of local features; 0 leaves out the skip connection and its loss.
        feature_weight: As for `MLGCL`.

    Example:
        >>> import torch
        >>> gg.nn.MLGCLModel([3, 4])(torch.ones(2, 3)).shape
        torch.Size([2, 4])
    """

    def __init__(
        self,
        sizes: Sequence[int],
        relu: bool = False,
        orthogonal: bool = True,
        node_head: bool = False,
        center: bool = True,
        tau: float = 1.0,
        node_weight: float = 1.0,
        graph_weight: float = 0.05,
        generator: torch.Generator | None = None,
        local_width: int = 0,
        feature_weight: float = 0.4,
    ) -> None:
        super().__init__()
        self.relu, self.tau, self.node_weight, self.graph_weight = (
            relu,
            tau,
            node_weight,
            graph_weight,
        )
        self.center, self.feature_weight = center, feature_weight
        self.weights = nn.ParameterList(xavier(a, b, generator) for a, b in pairwise(sizes))
        for weight in self.weights if orthogonal else ():
            nn.init.orthogonal_(weight, generator=generator)
        self.node_head = Head(sizes[-1], generator) if node_head and node_weight else None
        self.graph_head = Head(sizes[-1], generator) if graph_weight else None
        self.skip = Skip(local_width, self.weights[-1]) if local_width else None

    def layer(self, depth: int, propagated: Tensor) -> Tensor:
        z = propagated @ self.weights[depth]
        return z.relu() if self.relu else z

    def forward(self, x: Tensor, blocks: Sequence[Block] = ()) -> Tensor:
        z = self.layer(0, x)
        for depth, block in enumerate(blocks, start=1):
            z = self.layer(depth, block(z))
        return z

    def with_skip(self, z: Tensor, local: Tensor | None) -> Tensor:
        return z if self.skip is None or local is None else self.skip(z, local)

    def _centred(self, rows: Tensor) -> Tensor:
        return rows - rows.mean(dim=0) if self.center else rows

    def loss(self, batch: MLGCLBatch) -> Tensor:
        views = batch.topology, batch.other
        nodes = [self(view.x, view.blocks) for view in views]
        loss = nodes[0].new_zeros((), dtype=self.weights[0].dtype)
        output = self.with_skip(nodes[0], batch.topology.local)
        if self.node_weight:
            a, b = (
                self._centred(z if self.node_head is None else self.node_head(z))
                for z in (output, nodes[1])
            )
            loss = loss + self.node_weight * node_loss(a, b, self.tau)
        if self.graph_head is not None:
            nodes += [self(view.shuffled, view.blocks) for view in views]
            summaries = self.graph_head(torch.stack([readout(z) for z in nodes]))
            loss = loss + self.graph_weight * graph_loss(self._centred(summaries), self.tau)
        loss = batch.contrast_weight * loss
        if self.skip is not None and batch.topology.local is not None:
            # The node loss keeps the gates from opening wide. This stands in where it counts less.
            restraint = 1 - batch.contrast_weight
            loss = loss + self.skip.loss(
                nodes[0], batch.topology.local, self.feature_weight, restraint
            )
        return loss
