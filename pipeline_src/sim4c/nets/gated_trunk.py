"""ANML's neuromodulation: a second network that scales each feature of the first."""

from torch import Tensor, nn

from sim4c.nets.instance_trunk import InstanceTrunk
from sim4c.nets.layers import apply_linear, he_initialised


class GatedTrunk(nn.Module):
    def __init__(self, width: int, bfloat16: bool = False) -> None:
        super().__init__()
        self.prediction = InstanceTrunk(width, bfloat16)
        self.modulator = InstanceTrunk(max(1, width * 112 // 256), bfloat16)
        self.features, self.reduced = self.prediction.features, bfloat16
        self.to_gates = he_initialised(nn.Linear(self.modulator.features, self.features))

    def gates(self, images: Tensor) -> Tensor:
        return apply_linear(self.to_gates, self.modulator(images), self.reduced).sigmoid()

    def forward(self, images: Tensor) -> Tensor:
        return self.prediction(images) * self.gates(images)
