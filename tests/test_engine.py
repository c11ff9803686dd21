"""The loop, checkpoints and the job runner."""

import os
from pathlib import Path

import pytest
import torch

from helpers import CPU, BreakingMonitor, Interrupted
from sim4c.engine import monitor as monitors
from sim4c.engine.adam import Adam
from sim4c.engine.hardware import choose_hardware
from sim4c.engine.loop import Diverged, Process, run_steps
from sim4c.engine.monitor import FileMonitor
from sim4c.engine.start import best_values
from sim4c.plan.errors import Stopped, UserError
from sim4c.plan.files import atomic, write_json
from sim4c.plan.store import read_result


class Walk(Process):
    def __init__(self, step_size=1.0):
        torch.manual_seed(0)
        self.place, self.step_size = torch.zeros(1000), step_size

    def step(self, index):
        self.place += self.step_size * torch.randn(1000)
        return {"loss": self.place.mean()}


def walk(monitor=None, steps=450, **options):
    process = Walk(**options)
    run_steps(process, steps, monitor or FileMonitor("walk", Path(), CPU, 1e9), CPU)
    return process.place, Path("curve.jsonl").read_text()


@pytest.mark.parametrize("damage", [None, "truncate", "flip"])
def test_a_checkpoint_resumes_exactly_and_a_damaged_one_starts_again(damage, capsys):
    expected = walk()
    with pytest.raises(Interrupted):
        walk(BreakingMonitor(Path(), 100))
    with Path("curve.jsonl").open("a") as curve:
        curve.write('{"step": 102, "lo')
    if damage == "truncate":
        os.truncate("checkpoint.pt", 3000)
    elif damage == "flip":
        content = bytearray(Path("checkpoint.pt").read_bytes())
        content[len(content) // 2] ^= 1
        Path("checkpoint.pt").write_bytes(content)
    place, curve = walk()
    assert torch.equal(place, expected[0])
    assert curve == expected[1]
    assert ("is damaged" if damage else "resuming at step 100") in capsys.readouterr().err


def test_a_request_to_stop_saves_the_place():
    monitor = FileMonitor("walk", Path(), CPU, 1e9)
    monitor.stop_requested = True
    with pytest.raises(Stopped, match="stopped at step 1"):
        walk(monitor)
    assert FileMonitor("walk", Path(), CPU, 1e9).restore()["done"] == 1


def test_progress_shows_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(monitors, "PROGRESS_SECONDS", 0)
    walk(steps=2)
    first = capsys.readouterr().err.splitlines()[0]
    assert first.startswith("walk: 1/2 (50%), loss")
    assert first.endswith(" left")


def test_a_non_finite_loss_stops_the_loop():
    with pytest.raises(Diverged, match="at step 3"):
        walk(step_size=float("inf"))


def test_a_failed_write_leaves_the_old_file():
    def fill_the_disk():
        with atomic(Path("file")) as partial:
            partial.write_text("ne")
            raise OSError("No space left on device")

    Path("file").write_text("old")
    with pytest.raises(OSError, match="No space"):
        fill_the_disk()
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("file", "old")]


def test_a_sweep_takes_the_best_mean_and_shuns_divergence():
    scores = {0.1: [50, 60], 0.2: [58, 54], 0.4: [99, None]}
    assert best_values([({"lr": rate}, each) for rate, each in scores.items()]) == {"lr": 0.2}


def test_a_result_from_a_newer_format_is_refused():
    write_json(Path("job/result.json"), {"format": 2})
    with pytest.raises(UserError, match="newer sim4c"):
        read_result(Path("job"))


def test_hardware_follows_the_settings(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for native in (False, True):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda native=native: native)
        assert [choose_hardware("auto", each).bfloat16 for each in ("auto", "fp32", "bf16")] == [native, False, True]
    with pytest.raises(UserError, match="sees no GPU"):
        choose_hardware("cuda")


def test_adam_equals_torch_optim_with_a_schedule_and_a_weight_that_rests():
    ours, theirs = ([torch.nn.Parameter(torch.ones(3).double()) for _ in range(2)] for _ in range(2))
    adam, stock = Adam(ours, 1, epsilon=1e-3, decay=0.1), torch.optim.AdamW(theirs, eps=1e-3, weight_decay=0.1)
    for step in range(1, 6):
        stock.param_groups[0]["lr"] = adam.rate.fill_(0.1 / step).item()
        target = torch.randn(3)
        for optimiser, weights in ((adam, ours), (stock, theirs)):
            optimiser.zero_grad()
            sum((weight - target).square().sum() for weight in weights[: 1 + step % 2]).backward()
            optimiser.step()
    torch.testing.assert_close(ours, theirs)
