"""Sparse operations with gradients, and parameters that leave the global generator alone."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphgait import _native


def xavier(rows: int, columns: int, generator: torch.Generator | None) -> nn.Parameter:
    """In float32 on the CPU whatever torch's defaults are, so that a seed has one meaning."""
    return nn.Parameter(
        nn.init.xavier_uniform_(
            torch.empty(rows, columns, dtype=torch.float32, device="cpu"), generator=generator
        )
    )


class Block(NamedTuple):
    """A sparse matrix in CSR, whose rows are target nodes and whose columns are source nodes.

    Args:
        indptr, indices, values: As in SciPy.

    Example:
        >>> import torch
        >>> block = gg.nn.Block(torch.tensor([0, 2]), torch.tensor([0, 1]), torch.ones(2))
        >>> block(torch.eye(2)).tolist()
        [[1.0, 1.0]]
    """

    indptr: Tensor
    indices: Tensor
    values: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        """The product with `x`."""
        offsets, weights = self.indptr.to(self.indices.dtype), self.values.to(x.dtype)
        return functional.embedding_bag(
            self.indices,
            x,
            offsets,
            mode="sum",
            per_sample_weights=weights,
            include_last_offset=True,
        )


def _in_kernel(
    a: Tensor, from_a: Tensor, b: Tensor, from_b: Tensor, rows: int, into: Tensor
) -> Tensor:
    x, i, y, j, k = (t.detach().contiguous().numpy() for t in (a, from_a, b, from_b, into))
    return torch.from_numpy(_native.gated_sum((x, i), (y, j), (rows, k), torch.get_num_threads()))


class _GatedSum(torch.autograd.Function):
    """The sum is symmetric in its three index arrays, so one kernel gives its gradients too."""

    @staticmethod
    def forward(
        ctx: Any, a: Tensor, from_a: Tensor, b: Tensor, from_b: Tensor, rows: int, into: Tensor
    ) -> Tensor:
        ctx.save_for_backward(a, from_a, b, from_b, into)
        return _in_kernel(a, from_a, b, from_b, rows, into)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        a, from_a, b, from_b, into = ctx.saved_tensors
        wanted, grad = ctx.needs_input_grad, grads[0]
        grad_a = _in_kernel(grad, into, b, from_b, len(a), from_a) if wanted[0] else None
        grad_b = _in_kernel(a, from_a, grad, into, len(b), from_b) if wanted[2] else None
        return grad_a, None, grad_b, None, None, None


def gated_sum(
    a: Tensor, from_a: Tensor, b: Tensor, from_b: Tensor, rows: int, into: Tensor
) -> Tensor:
    """`out[into[s]] += a[from_a[s]] * b[from_b[s]]`, with int32 indices.

    On the CPU the kernel does it without storing the products.
    """
    if a.device.type == "cpu" and a.dtype != torch.float64:
        return _GatedSum.apply(a.float(), from_a, b.float(), from_b, rows, into)
    products = a.index_select(0, from_a) * b.index_select(0, from_b)
    products = products.to(torch.promote_types(products.dtype, torch.float32))
    return products.new_zeros(rows, a.shape[1]).index_add(0, into, products)


class _LogSumOverOthers(torch.autograd.Function):
    """The matrix of products is symmetric, so its gradient takes one product instead of two."""

    @staticmethod
    def forward(ctx: Any, z: Tensor) -> Tensor:
        shares = (z @ z.T).to(z.dtype).fill_diagonal_(-torch.inf)
        largest = shares.amax(dim=1, keepdim=True)
        totals = shares.sub_(largest).exp_().sum(dim=1, keepdim=True)
        ctx.save_for_backward(z, shares, totals)
        return (largest + totals.log())[:, 0]

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Tensor:
        z, shares, totals = ctx.saved_tensors
        weighted = shares * (grads[0][:, None] / totals)
        return weighted.add_(weighted.T.contiguous()) @ z


def log_sum_over_others(z: Tensor) -> Tensor:
    """`log Σ exp(z[i] · z[j])` over all `j` but `i`, for each row `i`."""
    return _LogSumOverOthers.apply(z.to(torch.promote_types(z.dtype, torch.float32)))


def nearest_by_cosine(z: Tensor, k: int) -> Tensor:
    """The indices of each row's `k` nearest others, searched on the tensor's own device."""
    z = functional.normalize(z)
    step = max((1 << 28) // len(z), 1)
    found = []
    for start in range(0, len(z), step):
        scores = z[start : start + step] @ z.T
        scores.diagonal(start).fill_(-torch.inf)
        found.append(scores.topk(k).indices)
    return torch.cat(found)
