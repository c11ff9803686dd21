"""GEM's projection (Lopez-Paz and Ranzato 2017), from inner products alone."""

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor


def projection_weights(gram: Tensor, margin: float = 0.0, ridge: float = 1e-3) -> Tensor:
    """Weights w that make sum_i w_i g_i the vector nearest g_0 with no negative product with g_1, g_2, ...

    `gram` holds the products of all the g_i. If there is a conflict, the result is (1, v), where v
    minimises v'(GG' + ridge I)v / 2 + (G g_0)'v over v >= margin.
    """
    products = gram.detach().cpu().double().numpy()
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
    return torch.from_numpy(weights).to(gram)
