"""Multiplying by a matrix of weights, which is where a decoder spends its time."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from derail.model import onednn

WORTH_SHARING = 500_000  # weights: under this, starting the threads costs more than they save
SLICES = 8  # enough for a laptop's cores


def times(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight + bias, in whichever way is quickest for their sizes."""
    if x.numel() == x.size(-1):  # one token
        share = weight.numel() > WORTH_SHARING and len(weight) % SLICES == 0
        y = shared_between_threads(x, weight) if share else x @ weight
        return y if bias is None else y + bias
    if onednn.suits(x, weight):
        return onednn.product(x, weight, bias)
    return F.linear(x, weight.T, bias)


def shared_between_threads(x: Tensor, weight: Tensor) -> Tensor:
    """A CPU may use one thread for one token's product. It spreads a batch of slices over all."""
    x_slices = x.reshape(SLICES, 1, -1)  # (slices, 1, in / slices)
    weight_slices = weight.unflatten(0, (SLICES, -1))  # (slices, in / slices, out)
    return (x_slices @ weight_slices).sum(dim=0).view(*x.shape[:-1], -1)


class Linear(nn.Module):
    """x W + b. W is stored (in, out), the order that a CPU reads fastest for a single token."""

    def __init__(self, inputs: int, outputs: int, std: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(inputs, outputs).normal_(std=std))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return times(x, self.weight, self.bias)
