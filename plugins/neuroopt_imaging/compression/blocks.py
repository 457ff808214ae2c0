"""Cutting an image into square blocks and joining them again, a strip at a time."""

import math
from collections.abc import Iterator

import numpy as np

from neuroopt import Array

_BLOCK_ROWS_PER_STRIP = 16


def grid_of(shape: tuple[int, ...], side: int) -> tuple[int, int, int]:
    """Slices, and blocks down and across, for `(channels, slices, rows, columns)`."""
    return shape[1], math.ceil(shape[2] / side), math.ceil(shape[3] / side)


def strips(pixels: Array, side: int) -> Iterator[Array]:
    """Views `(channels, rows, columns)` that cover the image in the order of its blocks."""
    height = side * _BLOCK_ROWS_PER_STRIP
    for plane in pixels.swapaxes(0, 1):
        for top in range(0, plane.shape[1], height):
            yield plane[:, top : top + height]


def cut(strip: Array, side: int) -> Array:
    """A row per block. Blocks that overhang repeat the edge."""
    channels, rows, columns = strip.shape
    padded = np.pad(strip, ((0, 0), (0, -rows % side), (0, -columns % side)), mode="edge")
    tiles = padded.reshape(channels, -1, side, padded.shape[2] // side, side)
    return tiles.transpose(1, 3, 0, 2, 4).reshape(-1, channels * side * side).astype(np.float64)


def join(blocks: Array, shape: tuple[int, ...], side: int) -> Array:
    """The inverse of `cut`, for a strip of that shape."""
    channels, rows, columns = shape
    across = math.ceil(columns / side)
    tiles = blocks.reshape(-1, across, channels, side, side).transpose(2, 0, 3, 1, 4)
    return tiles.reshape(channels, -1, across * side)[:, :rows, :columns]
