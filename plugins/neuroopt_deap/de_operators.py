"""DE's operators, which DEAP lacks. `x` is the population, and F and CR hold a value per target."""

import numpy as np
from numpy.random import Generator

from neuroopt import Array, Space, kernel, random_bits
from neuroopt_deap.de_pool import Pool


def rand_1(x: Array, losses: Array, F: Array, rng: Generator) -> Array:
    """v = x[r1] + F (x[r2] - x[r3])"""
    r1, r2, r3 = donors(rng.random((3, len(x))), 0)
    return add_difference(x[r1], F, x, r2, r3)


def best_1(x: Array, losses: Array, F: Array, rng: Generator) -> Array:
    """v = x[best] + F (x[r1] - x[r2])"""
    r1, r2 = donors(rng.random((2, len(x))), 0)
    return add_difference(x[np.full(len(x), losses.argmin())], F, x, r1, r2)


def current_to_pbest_1(
    x: Array, losses: Array, F: Array, rng: Generator, p: float, pool: Pool
) -> Array:
    """v = x[i] + F (x[pbest] - x[i]) + F (x[r1] - x[r2]), from Zhang and Sanderson's JADE.

    pbest is among the best share p, and r2 may be in the archive.
    """
    n, with_archive = len(x), pool.with_archive
    draws = rng.random((3, n))
    pbest = losses.argsort()[(draws[0] * max(1, round(p * n))).astype(np.int64)]
    r1, r2 = donors(draws[1:], len(with_archive) - n)
    towards_pbest = add_difference(x.copy(), F, x, pbest, np.arange(n))
    return add_difference(towards_pbest, F, with_archive, r1, r2)


def binomial(x: Array, mutants: Array, CR: Array, rng: Generator) -> Array:
    """u[j] = v[j] if rand(j) < CR or j is the one forced gene, else x[j]"""
    return _cross(x, mutants, CR, random_bits(rng, x.shape, np.uint16), rng.random(len(x)))


def redraw(trials: Array, x: Array, space: Space, rng: Generator) -> Array:
    """A gene outside its bounds is drawn anew, uniformly between them."""
    if not space.contains(trials):
        rows, genes = np.divmod(np.flatnonzero(space.clip(trials) != trials), space.dimension)
        trials[rows, genes] = rng.uniform(space.lower[genes], space.upper[genes])
    return trials


def midpoint(trials: Array, x: Array, space: Space, rng: Generator) -> Array:
    """A gene outside its bounds goes halfway between the target's gene and that bound."""
    return _halve_overshoot(trials, x, space.lower.copy(), space.upper.copy())


@kernel("i8[:, ::1](f8[:, ::1], i8)")
def donors(draws: Array, archived: int) -> Array:
    """Turn uniform draws `(donors, n)` into row numbers: column i holds distinct ones, none i.

    The last donor may also be one of the `archived` rows that follow the population.
    """
    count, n = draws.shape
    chosen, distances = np.empty((count, n), np.int64), np.arange(1, n)
    for i in range(n):
        for k in range(count):  # the first steps of a Fisher-Yates shuffle
            pick = k + int(draws[k, i] * (n - 1 - k + (archived if k == count - 1 else 0)))
            if pick < n - 1:
                distances[k], distances[pick] = distances[pick], distances[k]
                chosen[k, i] = (i + distances[k]) % n
            else:
                chosen[k, i] = pick + 1
    return chosen


@kernel("Gene[:, ::1](Gene[:, ::1], f8[::1], Gene[:, ::1], i8[::1], i8[::1])")
def add_difference(v: Array, F: Array, x: Array, a: Array, b: Array) -> Array:
    """v += F (x[a] - x[b])"""
    for i in range(len(v)):
        scale, plus, minus = v.dtype.type(F[i]), x[a[i]], x[b[i]]
        for j in range(v.shape[1]):
            v[i, j] += scale * (plus[j] - minus[j])
    return v


@kernel("Gene[:, ::1](Gene[:, ::1], Gene[:, ::1], f8[::1], u2[:, ::1], f8[::1])")
def _cross(x: Array, v: Array, CR: Array, rand: Array, rand_forced: Array) -> Array:
    u = np.empty_like(x)
    for i in range(len(x)):
        threshold = np.int32(CR[i] * 2**16)
        for j in range(x.shape[1]):
            mutant, target = v[i, j], x[i, j]
            u[i, j] = mutant if rand[i, j] < threshold else target
        forced = int(rand_forced[i] * x.shape[1])
        u[i, forced] = v[i, forced]
    return u


@kernel("Gene[:, ::1](Gene[:, ::1], Gene[:, ::1], Gene[::1], Gene[::1])")
def _halve_overshoot(u: Array, x: Array, lower: Array, upper: Array) -> Array:
    half = u.dtype.type(0.5)
    for i in range(len(u)):
        for j in range(u.shape[1]):
            gene, target = u[i, j], x[i, j]
            nearest = min(max(gene, lower[j]), upper[j])
            u[i, j] = gene if gene == nearest else target + half * (nearest - target)
    return u
