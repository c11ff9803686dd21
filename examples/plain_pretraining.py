"""An own meta-continual method: SiM4C's network, pre-trained as an ordinary classifier."""

import torch.nn.functional as F
from torch import nn

from sim4c.meta_continual.method import Method
from sim4c.nets.instance_trunk import InstanceTrunk


class PlainPretraining(Method):
    @staticmethod
    def build_trunk(settings, channels, hardware):
        return InstanceTrunk(settings.width, hardware.bfloat16)

    def build_head(self):
        return nn.Linear(self.trunk.features, len(self.classes.images))

    def loss(self):
        images, labels = self.classes.random_images(self.settings.remember)
        return F.cross_entropy(self.head(self.trunk(images)), labels, label_smoothing=self.settings.smoothing)
