import pytest
import torch
import torch.nn.functional as F

from sim4c.nets.spectral import spectral_conv2d


@pytest.mark.parametrize("size", [3, 4, 5, 8, 13])
def test_values_and_two_derivatives_are_those_of_the_stock_convolution(size):
    torch.manual_seed(size)
    operands = [
        torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in ((2, 3, size, size), (4, 3, 3, 3))
    ]

    def derivatives(convolution):
        maps = convolution(*operands)
        first = torch.autograd.grad(maps.sin().sum(), operands, create_graph=True)
        return maps, first, torch.autograd.grad(sum(each.square().sum() for each in first), operands)

    torch.testing.assert_close(derivatives(spectral_conv2d), derivatives(F.conv2d))


def test_bfloat16_keeps_two_digits_at_the_published_size():
    torch.manual_seed(0)
    maps, filters = torch.randn(2, 256, 13, 13).relu(), torch.randn(256, 256, 3, 3)
    exact = F.conv2d(maps, filters)
    assert (spectral_conv2d(maps.bfloat16(), filters.bfloat16()) - exact).norm() < 0.01 * exact.norm()
