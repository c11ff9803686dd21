"""The floor: SiM4C's trunk with its initial weights."""

from __future__ import annotations

from typing import TYPE_CHECKING

from torch import nn

from sim4c.engine.hardware import Hardware
from sim4c.nets.instance_trunk import InstanceTrunk

if TYPE_CHECKING:
    from sim4c.plan.meta_continual import Network


class Untrained:
    @staticmethod
    def build_trunk(settings: Network, channels: int, hardware: Hardware) -> nn.Module:
        return InstanceTrunk(settings.width, hardware.bfloat16)
