"""The few-shot study's benchmark, on random images of the published shape."""

import torch

from sim4c.bench.timing import step_seconds
from sim4c.engine.hardware import Hardware
from sim4c.few_shot.episodes import Pool
from sim4c.few_shot.methods.maml import Maml
from sim4c.few_shot.plain import plain_meta_loss
from sim4c.plan.few_shot import MamlSettings


def maml_step(hardware: Hardware) -> tuple[float, float]:
    """5-way 1-shot, 32 tasks and one second-order inner step, with sampling and the optimiser."""
    torch.manual_seed(0)
    images = torch.randint(256, (1028 * 20, 1, 28, 28), dtype=torch.uint8, device=hardware.device)
    pool = Pool("training", images, torch.arange(len(images)) // 20, views=4)
    fast, plain = (Maml(MamlSettings(), pool, 0, hardware) for _ in range(2))

    def plain_step() -> None:
        plain.optimiser.zero_grad()
        for task in (episodes := plain.training_episodes(0)).split(1):
            (plain_meta_loss(dict(plain.net.named_parameters()), task, plain.settings) / len(episodes)).backward()
        plain.optimiser.step()

    return step_seconds(lambda: fast.step(0), plain_step, steps=2)
