"""The GA's crossovers and mutations, in place on matrices with a chromosome in each row."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from neuroopt import Array, kernel, random_bits, random_normal
from neuroopt_deap.isolation import isolated
from neuroopt_deap.operators import Operator

Pair: TypeAlias = tuple[Array, Array]


def by_slices(crossover: Operator, rng: Generator) -> Operator:
    """One of DEAP's slice crossovers, run on strings of 0 and 1 that record what it swapped.

    On NumPy arrays it would silently leave the second child unchanged.
    """
    crossover = isolated(crossover, rng)

    def mate(first: Array, second: Array, rng: Generator) -> Pair:
        pairs, length = first.shape
        if length > 1:  # or there is nowhere to cut
            ones = bytearray(b"\1") * length
            masks = [crossover(bytearray(length), ones.copy())[0] for _ in range(pairs)]
            _swap(first, second, np.frombuffer(bytearray().join(masks), "u1").reshape(pairs, -1))
        return first, second

    return mate


def uniform(first: Array, second: Array, rng: Generator) -> Pair:
    """Swap each gene with a chance of one half."""
    coins = np.unpackbits(random_bits(rng, (first.size // 8 + 1,), np.uint8), count=first.size)
    _swap(first, second, coins.reshape(first.shape))
    return first, second


def blend(first: Array, second: Array, rng: Generator, alpha: float) -> Pair:
    """Move each pair of genes towards each other by a share from -alpha to 1 + alpha (BLX)."""
    _blend(first, second, random_bits(rng, first.shape, np.uint16), alpha, (1 + 2 * alpha) / 2**16)
    return first, second


def cycle(first: Array, second: Array, rng: Generator, decode: Callable[[Array], Array]) -> Pair:
    """Cycle crossover is defined for permutations, so the cycles are those of the rank orders."""
    mask = _alternate_cycles(decode(first).argsort(), decode(second).argsort())
    if (places_per_gene := first.shape[1] // mask.shape[1]) > 1:
        mask = mask.repeat(places_per_gene, axis=1)
    _swap(first, second, mask)
    return first, second


def gaussian(children: Array, steps: Array, rng: Generator, rate: float) -> Array:
    """With a chance of `rate`, add to a gene a normal draw times that gene's step."""
    if rate == 1:
        _add_to_all(children, random_normal(rng, children.shape), steps)
    else:
        places = _mutated_places(children.size, rate, rng)
        _add_at(children, places, random_normal(rng, places.shape), steps)
    return children


def flip_bits(children: Array, steps: Array, rng: Generator, rate: float) -> Array:
    """Flip each bit with a chance of `rate`."""
    children.reshape(-1)[_mutated_places(children.size, rate, rng)] ^= 1
    return children


def _mutated_places(size: int, rate: float, rng: Generator) -> Array:
    """Pick each place with a chance of `rate`, by drawing only the gaps between those picked."""
    if rate in (0, 1):
        return np.arange(size if rate else 0)
    enough = int(size * rate + 8 * math.sqrt(size * rate)) + 16  # all but once in 1e15
    return _add_up_gaps(rng.standard_exponential(enough), -1 / math.log1p(-rate), size)


@kernel("i8[::1](f8[::1], f8, i8)")
def _add_up_gaps(exponentials: Array, scale: float, size: int) -> Array:
    places, place = np.empty(len(exponentials), np.int64), -1
    for k in range(len(places)):
        place += 1 + int(min(exponentials[k] * scale, size))  # a geometric draw
        if place >= size:
            return places[:k]
        places[k] = place
    return places


@kernel("void(Gene[:, ::1], f4[:, ::1], Gene[::1])")
def _add_to_all(children: Array, normals: Array, steps: Array) -> None:
    for i in range(len(children)):
        for j in range(len(steps)):
            children[i, j] += normals[i, j] * steps[j]


@kernel("void(Gene[:, ::1], i8[::1], f4[::1], Gene[::1])")
def _add_at(children: Array, places: Array, normals: Array, steps: Array) -> None:
    genes, row_start = children.reshape(-1), 0
    for k in range(len(places)):
        while places[k] >= row_start + len(steps):
            row_start += len(steps)
        genes[places[k]] += normals[k] * steps[places[k] - row_start]


@kernel("void(Gene[:, ::1], Gene[:, ::1], u1[:, ::1])", "void(u1[:, ::1], u1[:, ::1], u1[:, ::1])")
def _swap(first: Array, second: Array, mask: Array) -> None:
    for i in range(len(first)):
        for j in range(first.shape[1]):
            a, b, swapped = first[i, j], second[i, j], mask[i, j]
            first[i, j] = b if swapped else a
            second[i, j] = a if swapped else b


@kernel("void(Gene[:, ::1], Gene[:, ::1], u2[:, ::1], Gene, Gene)")
def _blend(first: Array, second: Array, draws: Array, alpha: float, unit: float) -> None:
    for i in range(len(first)):
        for j in range(first.shape[1]):
            move = (first.dtype.type(draws[i, j]) * unit - alpha) * (second[i, j] - first[i, j])
            first[i, j] += move
            second[i, j] -= move


@kernel("u1[:, ::1](i8[:, ::1], i8[:, ::1])")
def _alternate_cycles(first_order: Array, second_order: Array) -> Array:
    """1 at the genes of every second cycle, given each parent's genes from lowest to highest."""
    mask, following = np.empty(first_order.shape, np.uint8), np.empty_like(first_order[0])
    for pair in range(len(mask)):
        # From a gene, go to the one that has in the first parent its rank in the second.
        for rank in range(len(following)):
            following[second_order[pair, rank]] = first_order[pair, rank]
        swapped = 0
        for gene in range(len(following)):
            if following[gene] >= 0:
                while following[gene] >= 0:
                    mask[pair, gene] = swapped
                    following[gene], gene = -1, following[gene]
                swapped ^= 1
    return mask
