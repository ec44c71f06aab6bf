"""Matrix products by oneDNN, a library that comes inside torch.

torch gives float32 products to another library, MKL, which leaves the widest instructions of an AMD
processor unused. oneDNN uses them, and takes half the time. The results differ only by rounding.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

# An older torch does not describe the processor.
PROCESSOR: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
AVAILABLE = bool(
    "AMD" in PROCESSOR.get("cpu_name", "")
    and PROCESSOR.get("avx512_f")  # without these instructions, oneDNN is no faster
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")  # which torch's own compiler calls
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
    rows = x.reshape(-1, len(weight))
    count = len(rows)
    if spare := usual_size(count) - count:
        rows = F.pad(rows, (0, 0, 0, spare))
    return _multiply(rows, weight, bias)[:count].view(*x.shape[:-1], -1)


def usual_size(rows: int) -> int:
    """The next of 1 to 8, 10, 12, 14, 16, 20, 24 and so on.

    oneDNN writes and keeps a program for every shape that it meets, at half a megabyte each.
    """
    step = 2 ** max(rows.bit_length() - 3, 0)
    return math.ceil(rows / step) * step


def _multiply(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if torch.is_grad_enabled():
        return WithGradients.apply(rows, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(rows, weight.T, bias, "none", [], "")


class WithGradients(torch.autograd.Function):
    """torch knows no gradient for that operation, so here it is: two more products, and a sum."""

    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(rows, weight)
        return _multiply(rows, weight, bias)  # gradients are off in here

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight = context.saved_tensors
        for_rows, for_weight, for_bias = context.needs_input_grad
        return (
            _multiply(gradient, weight.T) if for_rows else None,
            _multiply(rows.T, gradient.contiguous()) if for_weight else None,
            gradient.sum(dim=0) if for_bias else None,
        )
