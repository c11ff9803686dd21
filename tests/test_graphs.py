"""Replayed steps, on a CPU stand-in for a CUDA graph: the recorded kernels run again on the recorded tensors."""

import pkgutil

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from helpers import marked_methods, trained_weights
from sim4c.engine import graphs
from sim4c.engine.hardware import Hardware
from sim4c.plan import replay
from sim4c.replay.methods.er import ExperienceReplay

aten = torch.ops.aten
NEED_THE_HOST = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.replays = [], 0

    def __torch_dispatch__(self, operation, _types, args=(), kwargs=None):
        if operation in (aten.index.Tensor, aten.index_put_.default):
            assert all(index is None or index.dtype != torch.bool for index in args[1]), "a mask needs the host"
        else:
            assert operation != aten.lift_fresh.default, "a tensor is copied from the host"
            assert not NEED_THE_HOST & set(operation.tags), f"{operation} needs the host"
        results = operation(*args, **kwargs or {})
        if not operation.is_view and torch.Tag.inplace_view not in operation.tags:
            self.calls.append((operation, args, kwargs or {}, results))
        return results

    @torch.no_grad()
    def replay(self):
        self.replays += 1
        # Unlike a graph's, this recording did the work once already.
        for operation, args, kwargs, results in self.calls if self.replays > 1 else ():
            for place, value in zip(tree_leaves(results), tree_leaves(operation(*args, **kwargs)), strict=True):
                if isinstance(place, torch.Tensor):
                    place.copy_(value)


@pytest.fixture
def recordings(monkeypatch):
    made = []

    def record(work):
        made.append(Recording())
        with made[-1]:
            return made[-1].replay, work()

    monkeypatch.setattr(graphs, "record", record)
    monkeypatch.setattr(graphs, "on_side_stream", lambda work: work())
    return made


@pytest.mark.parametrize(("study", "name", "changes"), marked_methods())
def test_replaying_gives_the_same_weights(study, name, changes, recordings):
    eager, replayed = (trained_weights(study, name, Hardware(graphs=on), **changes) for on in (False, True))
    assert max(each.replays for each in recordings) >= 3
    assert torch.equal(eager, replayed)


def test_the_stand_in_notices_a_step_that_depends_on_python(recordings, monkeypatch):
    loss, scales = ExperienceReplay.loss, iter([])

    def scaled(*arguments):
        value, logits = loss(*arguments)
        return value / next(scales), logits

    monkeypatch.setattr(ExperienceReplay, "loss", scaled)
    weights = []
    for on in (False, True):
        scales = iter(range(1, 1000))
        weights.append(trained_weights("replay", "er", Hardware(graphs=on)))
    assert not torch.equal(*weights)


def test_a_subclass_is_not_replayed_until_it_is_marked():
    class Mine(pkgutil.resolve_name(replay.METHODS["er"].entry)):
        pass

    assert not graphs.Replayer(object.__new__(Mine), Hardware(graphs=True)).enabled
    assert graphs.Replayer(object.__new__(graphs.replayable(Mine)), Hardware(graphs=True)).enabled
