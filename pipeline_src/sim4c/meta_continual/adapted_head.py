"""A head's inner loop in closed form.

An SGD step on one image changes a linear layer by a rank-one matrix. After steps on inputs x_i with
output errors e_i, the layer maps x to  Wx + b - rate * sum_i (x_i . x + 1) e_i.  Keeping the x_i and e_i
replaces every copy of the weights and every inner backward pass. The second-order gradient is the
ordinary one through the x_i and e_i; the first-order one treats them as constants.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class AdaptedHead:
    """Linear layers with ReLU between them, as they are after the `learn` calls so far.

    `product` is the first layer's unadapted output, for callers that have it for a whole batch.
    """

    def __init__(self, layers: Sequence[nn.Linear], rate: float, second_order: bool) -> None:
        self.layers, self.rate, self.second_order = layers, rate, second_order
        self.inputs = [layer.weight.new_empty(0, layer.in_features) for layer in layers]
        self.errors = [layer.weight.new_empty(0, layer.out_features) for layer in layers]

    def logits(self, features: Tensor, product: Tensor) -> Tensor:
        return self._forward(features, product)[0]

    def learn(self, features: Tensor, product: Tensor, label: Tensor, to_features: bool = False) -> Tensor:
        """One step on one image's cross-entropy. With `to_features`, return its gradient at the features."""
        with torch.set_grad_enabled(self.second_order):
            logits, inputs = self._forward(features, product)
            error = logits.softmax(1).scatter_add(1, label[:, None], logits.new_full((1, 1), -1))
            for depth in reversed(range(len(self.layers))):
                earlier_inputs, earlier_errors = self.inputs[depth], self.errors[depth]
                self.inputs[depth] = torch.cat([earlier_inputs, inputs[depth]])
                self.errors[depth] = torch.cat([earlier_errors, error])
                if depth or to_features:
                    unadapted = error @ self.layers[depth].weight
                    error = torch.addmm(unadapted, error @ earlier_errors.T, earlier_inputs, alpha=-self.rate)
                if depth:
                    error = error * (inputs[depth] > 0)
        return error

    def _forward(self, features: Tensor, product: Tensor) -> tuple[Tensor, list[Tensor]]:
        inputs, output = [features], product
        for depth, layer in enumerate(self.layers):
            if depth:
                inputs.append(output.relu())
                output = layer(inputs[depth])
            output = torch.addmm(output, inputs[depth] @ self.inputs[depth].T + 1, self.errors[depth], alpha=-self.rate)
        return output, inputs


@torch.no_grad()
def reset_rows(layer: nn.Linear, rows: Tensor) -> None:
    """Redraw these classes' weights for good, so that the inner loop meets them as new. Biases stay."""
    layer.weight[rows] = nn.init.kaiming_normal_(layer.weight.new_empty(len(rows), layer.in_features))
