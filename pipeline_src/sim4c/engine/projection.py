"""GEM's projection (Lopez-Paz and Ranzato 2017), from inner products alone."""

import numpy as np
import torch
from torch import Tensor


def projection_weights(gram: Tensor, margin: float = 0.0, ridge: float = 1e-3) -> Tensor:
    """Weights w that make sum_i w_i g_i the vector nearest g_0 with no negative product with g_1, g_2, ...

    `gram` holds the products of all the g_i. If there is a conflict, the result is (1, v), where v
    minimises v'(GG' + ridge I)v / 2 + (G g_0)'v over v >= margin.
    """
    if len(gram) == 2:
        # One constraint has a closed form, for which a GPU need not wait for the host.
        product, square = gram.detach()[:, 1].double()
        weight = (-product / (square + ridge)).clamp(min=margin) * (product < 0)
        return torch.stack([torch.ones_like(weight), weight]).where(gram.isfinite().all(), torch.nan).to(gram.dtype)
    return torch.from_numpy(_solve(gram.detach().cpu().double().numpy(), margin, ridge)).to(gram)


def _solve(products: np.ndarray, margin: float, ridge: float) -> np.ndarray:
    from scipy.optimize import nnls

    weights = np.eye(1, len(products))[0]
    if not np.isfinite(products).all():
        weights[:] = np.nan
    elif (products[0, 1:] < 0).any():
        # Rounding can leave an eigenvalue just below zero, which would stop a Cholesky factorisation.
        values, vectors = np.linalg.eigh(products[1:, 1:])
        roots = np.sqrt(values.clip(min=0) + ridge)
        factor = roots[:, None] * vectors.T
        target = -(vectors.T @ products[0, 1:]) / roots - margin * factor.sum(1)
        weights[1:] = margin + nnls(factor, target, maxiter=100 * len(products))[0]
    return weights
