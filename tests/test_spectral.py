from unittest.mock import Mock

import pytest
import torch
import torch.nn.functional as F

from sim4c.meta_continual import plain
from sim4c.nets import convolution, instance_trunk
from sim4c.nets.spectral import direct_convolutions, spectral_conv2d


@pytest.mark.parametrize("size", [3, 4, 5, 8, 13])
@pytest.mark.parametrize("padding", [0, 1])
def test_values_and_two_derivatives_are_those_of_the_stock_convolution(size, padding):
    torch.manual_seed(size)
    operands = [
        torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in ((2, 3, size, size), (4, 3, 3, 3))
    ]

    def derivatives(convolve):
        maps = convolve(*operands, padding=padding)
        first = torch.autograd.grad(maps.sin().sum(), operands, create_graph=True)
        return maps, first, torch.autograd.grad(sum(each.square().sum() for each in first), operands)

    torch.testing.assert_close(derivatives(spectral_conv2d), derivatives(F.conv2d))


def test_bfloat16_keeps_two_digits_at_the_published_size():
    torch.manual_seed(0)
    maps, filters = torch.randn(2, 256, 13, 13).relu(), torch.randn(256, 256, 3, 3)
    exact = F.conv2d(maps, filters)
    assert (spectral_conv2d(maps.bfloat16(), filters.bfloat16()) - exact).norm() < 0.01 * exact.norm()


def test_a_wide_trunk_uses_it_and_equals_the_plain_form(monkeypatch):
    monkeypatch.setattr(instance_trunk, "spectral_conv2d", spy := Mock(wraps=spectral_conv2d))
    trunk, images = instance_trunk.InstanceTrunk(96).double(), torch.randint(256, (40, 1, 28, 28))
    trunk.second.scale.data[::2] *= -1
    torch.testing.assert_close(trunk(images), plain.instance_trunk(dict(trunk.named_parameters()), "", images))
    assert spy.call_count == 2
    with direct_convolutions():
        trunk(images)
    trunk.float()(images)
    assert spy.call_count == 2


@pytest.mark.parametrize(("kernel", "stride", "calls"), [(3, 1, 1), (3, 2, 0), (1, 1, 0)])
def test_a_wide_layer_uses_it_where_it_applies(kernel, stride, calls, monkeypatch):
    monkeypatch.setattr(convolution, "spectral_conv2d", spy := Mock(wraps=spectral_conv2d))
    layer, maps = convolution.Conv2d(128, 8, kernel, stride).double(), torch.randn(96, 128, 4, 4).double()
    torch.testing.assert_close(layer(maps), F.conv2d(maps, layer.weight, None, stride, kernel // 2))
    assert spy.call_count == calls
