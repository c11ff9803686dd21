import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sim4c.engine.projection import projection_weights


def project(gradients, **options):
    gradients = torch.as_tensor(gradients, dtype=torch.float64)
    return projection_weights(gradients @ gradients.T, **options) @ gradients


def test_worked_example():
    assert project([[1, -1], [0, 2]], ridge=1e-12).tolist() == pytest.approx([1, 0])


@pytest.mark.parametrize("gradients", [[[1, 1], [0, 2], [0, 0]], [[1, 1]]])
def test_without_a_conflict_even_a_margin_changes_nothing(gradients):
    assert project(gradients, margin=0.5).tolist() == [1, 1]


@given(st.integers(0, 10**6), st.integers(1, 6), st.sampled_from([0, 0.5]), st.sampled_from([1, -1, 0, None]))
def test_optimality_with_duplicate_opposite_and_zero_gradients(seed, count, margin, copy_factor):
    gradients = torch.randn(1 + count, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    gradients[1] *= -(gradients[0] @ gradients[1]).sign()
    if copy_factor is not None:
        gradients = torch.cat([gradients, copy_factor * gradients[1:2]])
    weights = projection_weights(gradients @ gradients.T, margin)
    slopes = gradients[1:] @ (weights @ gradients) + 1e-3 * weights[1:]
    assert weights[0] == 1
    assert (weights[1:] >= margin).all()
    assert (slopes > -1e-8).all()
    assert (slopes * (weights[1:] - margin)).abs().max() < 1e-7


def test_a_diverged_gradient_stays_visible():
    assert project([[float("nan"), 0], [1, 1]]).isnan().all()
