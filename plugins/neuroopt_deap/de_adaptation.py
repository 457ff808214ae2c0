"""Where DE's scale factor F and crossover rate CR come from."""

import math

import numpy as np

from neuroopt import Array, kernel

SCATTER = 0.1  # of both distributions, as published


class FixedControls:
    """The same F and CR for every trial."""

    def __init__(self, F: float, CR: float) -> None:
        self._F, self._CR = F, CR

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        return np.full(n, self._F, float), np.full(n, self._CR, float)

    def learn(self, F: Array, CR: Array, losses: Array, trial_losses: Array) -> None:
        pass


class SuccessHistory:
    """Tanabe and Fukunaga's SHADE (2013): draw around the means that worked in past generations."""

    def __init__(self, F: float, CR: float, size: int) -> None:
        self.memory = np.full((size, 2), (F, CR), float)
        self._oldest = 0

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        return _draw(self.memory, rng.random((n, 2)), rng.standard_normal(n))

    def learn(self, F: Array, CR: Array, losses: Array, trial_losses: Array) -> None:
        if _store_means(self.memory[self._oldest], F, CR, losses, trial_losses):
            self._oldest = (self._oldest + 1) % len(self.memory)


@kernel("UniTuple(f8[::1], 2)(f8[:, ::1], f8[:, ::1], f8[::1])")
def _draw(memory: Array, uniform: Array, normal: Array) -> tuple[Array, Array]:
    F, CR = np.empty_like(normal), np.empty_like(normal)
    for i in range(len(normal)):
        slot = int(uniform[i, 0] * len(memory))
        mean_F, mean_CR = memory[slot, 0], memory[slot, 1]
        CR[i] = min(max(mean_CR + SCATTER * normal[i], 0.0), 1.0)
        # Cauchy, drawn again until positive: the same as inverting its distribution above zero.
        angle = math.pi / 2 - uniform[i, 1] * (math.pi / 2 + math.atan(mean_F / SCATTER))
        F[i] = min(mean_F + SCATTER * math.tan(angle), 1.0)
    return F, CR


@kernel("b1(f8[::1], f8[::1], f8[::1], f8[::1], f8[::1])")
def _store_means(slot: Array, F: Array, CR: Array, losses: Array, trial_losses: Array) -> bool:
    """The Lehmer mean of F and the mean of CR over successes, weighted by their gains."""
    total = sum_CR = sum_F = sum_F_squared = 0.0
    for i in range(len(F)):
        if trial_losses[i] < losses[i]:
            # The limits keep the sums finite and above zero, even when a target's loss is inf.
            gain = min(max(losses[i] - trial_losses[i], 1e-200), 1e200)
            total += gain
            sum_CR += gain * CR[i]
            sum_F += gain * F[i]
            sum_F_squared += gain * F[i] ** 2
    if total:
        slot[0], slot[1] = sum_F_squared / sum_F, sum_CR / total
    return total > 0
