"""Choosing the device and the precision, and setting the process up for speed."""

import ctypes
import mmap
import platform
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch

from sim4c.plan.errors import UserError

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
HEAP_BYTES = 3 * 2**29


@dataclass(frozen=True)
class Hardware:
    """Where tensors live, whether the large products are taken in bfloat16, and whether steps are CUDA graphs."""

    device: torch.device = torch.device("cpu")  # noqa: RUF009 (immutable)
    bfloat16: bool = False
    graphs: bool = False

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16) if self.bfloat16 else nullcontext()


def has_native_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than fp32, so mere support is not enough."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def choose_hardware(device: str = "auto", precision: str = "auto", graphs: bool = True) -> Hardware:
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("device=cuda, but PyTorch sees no GPU here: use device=auto or device=cpu")
    chosen = torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")
    bfloat16 = has_native_bfloat16(chosen) if precision == "auto" else precision == "bf16"
    return Hardware(chosen, bfloat16, graphs and chosen.type == "cuda")


def send(values: torch.Tensor, device: torch.device) -> torch.Tensor:
    """From the host, without waiting for the GPU's queue as a plain copy would."""
    return (values.pin_memory() if device.type == "cuda" else values).to(device, non_blocking=True)


def tune_process() -> None:
    """Process-wide settings. Call before the first tensor operation, so that worker threads inherit them."""
    # Adam's moments for unused head rows decay into denormals, which a CPU handles very slowly.
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    if platform.libc_ver()[0] == "glibc":
        _keep_heap(ctypes.CDLL(None))


def _keep_heap(libc: ctypes.CDLL) -> None:
    """Otherwise each large activation goes back to the kernel, and is faulted in again next step, 4 KB at a time."""
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    # Only addresses are reserved here. Later tensors reuse them, and get huge pages as they touch them.
    libc.valloc.restype = ctypes.c_void_p
    block = ctypes.c_void_p(libc.valloc(ctypes.c_size_t(HEAP_BYTES)))
    if block:
        libc.madvise(block, ctypes.c_size_t(HEAP_BYTES), mmap.MADV_HUGEPAGE)
        libc.free(block)
