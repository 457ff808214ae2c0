"""ACO_R's pheromone: the best solutions so far, ranked, each the centre of a Gaussian."""

from statistics import NormalDist

import numpy as np

from neuroopt import Array, kernel, random_bits

# A normal draw is one of these quantiles picked at random, at a tenth of the generator's cost.
_LEVELS = 4096
_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / _LEVELS) for i in range(_LEVELS)], "f4")


class Archive:
    """The `size` best of the solutions that it has seen, best first."""

    def __init__(self, solutions: Array, losses: Array, size: int, locality: float) -> None:
        best = losses.argsort(kind="stable")[:size]
        self.solutions, self.losses = solutions[best], losses[best]
        # The weight of rank l is exp(-(l - 1)^2 / (2 q^2 k^2)), and its chance is in proportion.
        with np.errstate(over="ignore"):
            weights = np.exp(-0.5 * (np.arange(size) / (locality * size)) ** 2).cumsum()
        self._cumulative_chances = weights / weights[-1]

    def sample(self, n: int, deviation_scale: float, rng: np.random.Generator) -> Array:
        """Each ant picks a guide by rank, then draws every gene from a Gaussian around it."""
        guides = self._cumulative_chances.searchsorted(rng.random(n), side="right")
        guides.sort()
        draws = random_bits(rng, (n, self.solutions.shape[1]), np.uint16)
        return _walk(self.solutions, guides, deviation_scale, draws, _QUANTILES)

    def admit(self, ants: Array, losses: Array) -> None:
        """Add the ants and drop as many of the worst. Ants win ties, so a plateau is crossed."""
        everyone = np.concatenate((losses, self.losses))
        best = everyone.argsort(kind="stable")[: len(self.losses)]
        self.solutions, self.losses = np.concatenate((ants, self.solutions))[best], everyone[best]


@kernel("Gene[:, ::1](Gene[:, ::1], i8[::1], f8, u2[:, ::1], f4[::1])")
def _walk(solutions: Array, guides: Array, xi: float, draws: Array, quantiles: Array) -> Array:
    size, dimension = solutions.shape
    ants, distances = np.empty(draws.shape, solutions.dtype), np.empty_like(solutions[0])
    scale = solutions.dtype.type(xi / (size - 1))
    for ant in range(len(ants)):
        guide = solutions[guides[ant]]
        # sigma[j] = xi * sum over e of |s[e, j] - guide[j]| / (k - 1), once for each guide in use.
        if ant == 0 or guides[ant] != guides[ant - 1]:
            distances[:] = 0
            for other in solutions:
                for j in range(dimension):
                    distances[j] += abs(other[j] - guide[j])
        for j in range(dimension):
            ants[ant, j] = (
                guide[j] + scale * distances[j] * quantiles[draws[ant, j] & (_LEVELS - 1)]
            )
    return ants
