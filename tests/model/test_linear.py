"""Every way of multiplying gives what float64 does, and so do its gradients."""

import pytest
import torch

from derail.model import onednn
from derail.model.linear import times

needs_onednn = pytest.mark.skipif(
    not hasattr(torch.ops.mkldnn, "_linear_pointwise"), reason="this torch has no oneDNN"
)


def random_tensors(*shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator, requires_grad=True) for shape in shapes]


def assert_near(ours, exact):
    torch.testing.assert_close(ours, exact.float(), rtol=0, atol=1e-5 * exact.abs().max().item())


@pytest.mark.parametrize("quick", [False, pytest.param(True, marks=needs_onednn)])
@pytest.mark.parametrize("rows", [(1, 1), (2, 1), (3, 17), (40,)])
@pytest.mark.parametrize("loss", [torch.sum, lambda y: y.mT.square().mean()])
def test_the_product_and_its_gradients(monkeypatch, quick, rows, loss):
    monkeypatch.setattr(onednn, "AVAILABLE", quick)
    x, weight, bias = given = random_tensors((*rows, 64), (64, 8000), (8000,))
    ours, exact = times(x, weight, bias), x.double() @ weight.double() + bias.double()
    assert onednn.suits(x, weight) == (quick and rows != (1, 1))
    assert_near(ours, exact)
    for pair in zip(*(torch.autograd.grad(loss(y), given) for y in (ours, exact)), strict=True):
        assert_near(*pair)


def test_sharing_one_token_between_threads_leaves_the_product_alone():
    x, weight = (tensor.double() for tensor in random_tensors((1, 1, 64), (64, 8000)))
    torch.testing.assert_close(times(x, weight), x @ weight)


@needs_onednn
def test_matrices_that_are_views_of_others(monkeypatch):
    monkeypatch.setattr(onednn, "AVAILABLE", True)
    (whole,) = random_tensors((400, 400))
    views = whole[:200, :200], whole[::2, ::2].T, whole[0, :200].expand(200, 200)
    with torch.no_grad():
        for x in views:
            for weight in views:
                assert_near(times(x, weight), x.double() @ weight.double())


@needs_onednn
def test_other_number_formats_are_left_to_torch(monkeypatch):
    monkeypatch.setattr(onednn, "AVAILABLE", True)
    x, weight = random_tensors((40, 64), (64, 8000))
    assert times(x.double(), weight.double()).dtype == torch.float64
    with torch.autocast("cpu", torch.bfloat16):
        assert times(x, weight).dtype == torch.bfloat16


def test_onednn_meets_few_shapes_as_it_keeps_memory_for_each(monkeypatch):
    met = []

    def multiply(rows, weight, bias):
        met.append(len(rows))
        return rows @ weight

    monkeypatch.setattr(onednn, "_multiply", multiply)
    for count in range(1, 1025):
        assert onednn.product(torch.ones(count, 1), torch.ones(1, 1)).shape == (count, 1)
        assert met[-1] < 1.25 * count
    assert len(set(met)) == 8 + 4 * 7  # 1 to 8, and four in each doubling after that
