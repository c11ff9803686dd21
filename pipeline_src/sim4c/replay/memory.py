"""The replay buffer: a fixed number of clean images, with their labels and logits."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sim4c.engine.hardware import send
from sim4c.engine.state import Stateful
from sim4c.replay.benchmark import Batch


class Memory(Stateful):
    """Its first `filled` slots are in use."""

    def __init__(self, capacity: int, shape: Sequence[int], classes: int, device: torch.device) -> None:
        self.images = torch.zeros(capacity, *shape, dtype=torch.uint8, device=device)
        self.labels = torch.zeros(capacity, dtype=torch.int64, device=device)
        self.logits = torch.zeros(capacity, classes, device=device)
        self.capacity, self.filled, self.offered = capacity, 0, 0

    def __len__(self) -> int:
        return self.filled

    def read(self, slots: Tensor) -> Batch:
        return Batch(*(field.index_select(0, slots) for field in (self.images, self.labels, self.logits)))

    def everything(self) -> Batch:
        return Batch(self.images[: self.filled], self.labels[: self.filled], self.logits[: self.filled])

    def random_slots(self, count: int) -> Tensor:
        return torch.randperm(self.filled, device=self.images.device)[:count]

    def sample(self, count: int) -> Batch:
        """Up to `count` different items."""
        return self.read(self.random_slots(count))

    def write(self, rows_by_slot: dict[int, int], batch: Batch) -> None:
        if rows_by_slot:
            slots, rows = send(torch.tensor([list(rows_by_slot), list(rows_by_slot.values())]), self.images.device)
            for field, values in zip((self.images, self.labels, self.logits), batch, strict=True):
                if len(values):
                    field[slots] = values.detach()[rows]
            self.filled = max(self.filled, max(rows_by_slot) + 1)

    def append(self, batch: Batch) -> None:
        self.write({self.filled + row: row for row in range(len(batch.labels))}, batch)

    def offer(self, batch: Batch) -> None:
        """Reservoir sampling (Vitter 1985), as if item by item: of two that draw one slot, the later stays."""
        first, capacity = self.offered, self.capacity
        self.offered += len(batch.labels)
        draws = torch.rand(len(batch.labels), dtype=torch.float64).tolist()
        slots = (n if n < capacity else int(draw * (n + 1)) for n, draw in enumerate(draws, first))
        self.write({slot: row for row, slot in enumerate(slots) if slot < capacity}, batch)
