"""A 3 x 3 convolution of small, wide maps, taken in the Fourier basis with a quarter of the products.

Each frequency is one complex matrix product over the channels, which three real ones give. Unlike Winograd's, these
transforms are orthogonal, so they do not amplify bfloat16's rounding.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import product

import torch
from torch import Tensor

_ALLOWED = ContextVar("spectral", default=True)


@cache
def _transforms(size: int, padding: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """Matrices from pixels and from filter taps to the real products, and from those to the output's pixels."""
    # The convolution is circular, so one row of zeros pads both sides.
    period = size + padding
    terms: list[tuple[float, ...]] = []
    for frequency in product(range(period), repeat=2):
        conjugate = (-frequency[0] % period, -frequency[1] % period)
        if frequency == conjugate:
            terms.append((*frequency, 0, 1))
        elif frequency < conjugate:
            # zw = 4/3 sum_k Re(z u^k) Re(w u^k) / u^2k, where u^3 = 1. The conjugate frequency doubles it.
            terms += [(*frequency, third / 3, 8 / 3) for third in range(3)]
    frequencies, phases, weights = torch.tensor(terms, dtype=torch.float64).split([2, 1, 1], 1)

    def waves(start: int, count: int, sign: int, phase: Tensor) -> Tensor:
        places = torch.arange(start, start + count, dtype=torch.float64)
        return torch.cos(2 * math.pi * (sign * frequencies @ torch.cartesian_prod(places, places).T / period + phase))

    from_maps, from_filters = waves(padding, size, 1, phases), waves(0, 3, -1, phases)
    to_maps = (waves(0, size + 2 * padding - 2, 1, 2 * phases) * weights / period**2).T.contiguous()
    return from_maps.to(dtype), from_filters.to(dtype), to_maps.to(dtype)


@contextmanager
def direct_convolutions() -> Iterator[None]:
    """For comparing methods' costs. This basis trades memory for time, and only some networks can use it."""
    token = _ALLOWED.set(False)
    try:
        yield
    finally:
        _ALLOWED.reset(token)


def spectral_pays(maps: Tensor) -> bool:
    """In fp32, MKL's products lose more to oneDNN's convolution than the basis saves. cuDNN picks its own algorithm."""
    return _ALLOWED.get() and maps.is_cpu and maps.dtype != torch.float32


def spectral_conv2d(maps: Tensor, filters: Tensor, padding: int = 0) -> Tensor:
    """`F.conv2d` of square maps on a CPU, with a padding of 0 or 1. Takes and gives channels-last."""
    count, inputs, size, _ = maps.shape
    from_maps, from_filters, to_maps = _transforms(size, padding, maps.dtype)
    spectra = (from_maps @ maps.permute(2, 3, 0, 1).reshape(size * size, -1)).view(-1, count, inputs)
    responses = (from_filters @ filters.permute(2, 3, 1, 0).reshape(9, -1)).view(len(spectra), inputs, -1)
    pixels = to_maps @ (spectra @ responses).flatten(1)
    side = size + 2 * padding - 2
    return pixels.view(side, side, count, -1).permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)
