"""Matrix products by oneDNN, a library that comes inside torch.

torch gives float32 products to another library, MKL, which leaves the widest instructions of an AMD
processor unused. oneDNN uses them, and takes half the time. The results differ only by rounding.
"""

from typing import Any

import torch
from torch import Tensor

# Without AVX-512 it is no faster. The operation is the one that torch's own compiler calls.
AVAILABLE = torch.backends.cpu.get_cpu_capability() == "AVX512" and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)
FEWEST_WEIGHTS = 30_000
FEWEST_MULTIPLICATIONS = 1_000_000  # under either, the call costs more than it saves


def suits(x: Tensor, weight: Tensor) -> bool:
    return (
        AVAILABLE
        and weight.numel() >= FEWEST_WEIGHTS
        and x.numel() * weight.size(1) >= FEWEST_MULTIPLICATIONS
        and x.is_cpu
        and x.dtype == weight.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
    )


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight + bias."""
    if torch.is_grad_enabled():
        return WithGradients.apply(x, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(x, weight.T, bias, "none", [], "")


class WithGradients(torch.autograd.Function):
    """torch knows no gradient for that operation, so here it is: two more products, and a sum."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return product(x, weight, bias)  # gradients are off in here

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = context.saved_tensors
        for_x, for_weight, for_bias = context.needs_input_grad
        rows = gradient.reshape(-1, weight.size(1)).contiguous()  # (tokens, out)
        return (
            product(rows, weight.T).view_as(x) if for_x else None,
            product(x.reshape(len(rows), -1).T, rows) if for_weight else None,
            rows.sum(dim=0) if for_bias else None,
        )
