"""Choosing a device, and computing on it whatever mode the caller has put PyTorch in."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from neuroopt import Array, NeurooptError


def find_device(name: str | None) -> torch.device:
    """The device of that name, once it has held a number. None picks an accelerator if it can."""
    wanted = name or torch.accelerator.current_accelerator(check_available=True) or "cpu"
    try:
        probe = torch.zeros(1, dtype=torch.float32, device=wanted)
        probe.cpu()
    except (AssertionError, ImportError, RuntimeError) as error:  # by what is missing
        cause = str(error).splitlines()[0].split(". ")[0]
        raise NeurooptError(f"torch cannot use the device {wanted}: {cause}") from None
    return probe.device  # with its index, which "cuda" leaves to each thread


def upload(values: Array, device: torch.device, dtype: type = np.float32) -> torch.Tensor:
    """A C-ordered copy. PyTorch takes neither read-only arrays nor negative strides."""
    return torch.from_numpy(np.array(values, dtype, order="C")).to(device)


@contextmanager
def computing(device: torch.device, gradients: bool = False) -> Iterator[None]:
    """Undo the caller's autocast and inference modes, which belong to this thread alone."""
    try:
        with (
            torch.inference_mode(False),
            torch.set_grad_enabled(gradients),
            torch.autocast(device.type, enabled=False),
        ):
            yield
    except torch.OutOfMemoryError:
        raise NeurooptError(
            f"the device {device} is out of memory. Use fewer rows or workers, or a smaller "
            "working memory, as in torch:memory=200."
        ) from None
