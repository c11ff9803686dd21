"""`look_ahead`, the public plug-in."""

import copy
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from helpers import flat
from sim4c.nets.convolution import Conv2d
from sim4c.plugin import look_ahead


def outer_loss(model, x, y, second_order=True):
    ahead = look_ahead(model, lambda net: F.cross_entropy(net(x[:4]), y[:4]), 0.5, second_order=second_order)
    return F.cross_entropy(ahead(x[4:]), y[4:])


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(4, 2, 8, dropout=0, activation="gelu", batch_first=True)

    def forward(self, x):
        return self.layer(x).mean(1)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.again, self.frozen, self.unused = (nn.Linear(4, 4) for _ in range(4))
        self.again.weight = self.first.weight
        self.frozen.requires_grad_(False)

    def forward(self, x):
        return self.again(self.frozen(self.first(x.mean(1)).tanh()))


def with_batch_norm():
    return nn.Sequential(nn.Flatten(), nn.Linear(12, 5), nn.BatchNorm1d(5), nn.Tanh(), nn.Linear(5, 4))


@pytest.fixture(params=[with_batch_norm, Attention, Tied])
def problem(request):
    return request.param().double(), torch.randn(9, 3, 4).double(), torch.randint(4, (9,))


def test_it_is_the_model_after_a_real_sgd_step(problem):
    model, x, y = problem
    stepped = copy.deepcopy(model)
    F.cross_entropy(stepped(x[:4]), y[:4]).backward()
    torch.optim.SGD(stepped.parameters(), 0.5).step()
    torch.testing.assert_close(outer_loss(model, x, y), F.cross_entropy(stepped(x[4:]), y[4:]))


def test_only_the_second_order_gradient_matches_finite_differences(problem):
    model, x, y = problem
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    start = flat(weights)
    direction = torch.randn_like(start)
    exact, first = (
        flat(torch.autograd.grad(outer_loss(model, x, y, order), weights, materialize_grads=True)) @ direction
        for order in (True, False)
    )

    def loss_at(step):
        nn.utils.vector_to_parameters(start + step * direction, weights)
        return outer_loss(model, x, y).item()

    slope = (loss_at(1e-6) - loss_at(-1e-6)) / 2e-6
    assert exact.item() == pytest.approx(slope, rel=1e-5)
    assert first.item() != pytest.approx(slope, rel=1e-2)


def test_it_leaves_parameters_gradients_and_running_statistics_alone(problem):
    model, x, y = problem
    before = copy.deepcopy(model.state_dict())
    outer_loss(model, x, y)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert all(weight.grad is None for weight in model.parameters())


def test_a_model_with_nothing_to_train_is_refused():
    with pytest.raises(ValueError, match="at least one parameter"):
        look_ahead(nn.ReLU(), lambda net: net(torch.ones(1)), 0.1)


@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (1, 2)])
def test_our_convolution_and_its_two_derivatives(kernel, stride):
    layer = Conv2d(2, 3, kernel, stride).double()
    maps = torch.randn(2, 2, 4, 5, dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(layer(maps), F.conv2d(maps, layer.weight, None, stride, kernel // 2))

    def convolve(maps, weight):
        return torch.func.functional_call(layer, {"weight": weight}, maps)

    assert torch.autograd.gradcheck(convolve, (maps, layer.weight), fast_mode=True)
    assert torch.autograd.gradgradcheck(convolve, (maps, layer.weight), fast_mode=True)


def test_the_readme_example_learns_and_imports_no_workflow_tool():
    [example] = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "README.md").read_text(), re.DOTALL)
    before = """
import sys, torch, torch.nn.functional as F
torch.manual_seed(0)
model, lr = torch.nn.Linear(2, 2), 0.5
optimizer = torch.optim.SGD(model.parameters(), lr)
def batch():
    x = torch.randn(32, 2)
    return x, (x[:, 0] > 0).long()
stream = [batch() for _ in range(40)]
class memory:
    sample = staticmethod(batch)
"""
    after = """
x, y = batch()
assert (model(x).argmax(1) == y).float().mean() > 0.9
assert not {"snakemake", "dvc", "mlflow", "pydantic"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", before + example + after], check=True)
