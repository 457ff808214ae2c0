"""Compress an image to a file, say what was lost, and get it back."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from skimage.metrics import structural_similarity

import neuroopt
from neuroopt import Array, NeurooptError, Optimizer, check_count
from neuroopt_imaging.compression import blocks, codec, coded_file
from neuroopt_imaging.files.cases import Item, as_image
from neuroopt_imaging.files.image import Image, check_size
from neuroopt_imaging.files.sources import (
    PathLike,
    check_not_an_image_name,
    check_writable_format,
    find_image,
    write_image,
)

_SSIM_ROWS = 256


@dataclass(frozen=True)
class Compression:
    """What a compressed file costs and keeps. The scores are of the file, read back.

    Attributes:
        raw_bytes: Of the pixels without any compression.
        source_bytes: Of the file that was read, if there was one.
        peak: What PSNR and SSIM take as full scale.
    """

    bytes: int
    raw_bytes: int
    source_bytes: int | None
    psnr: float
    ssim: float
    peak: int

    @property
    def ratio(self) -> float:
        """Raw bytes per byte of the file, decoder and header included."""
        return self.raw_bytes / self.bytes


def compress_image(
    image: Item,
    out: PathLike,
    *,
    code_size: int | None = None,
    block: int = codec.DEFAULT_BLOCK,
    bits: int | None = None,
    optimizer: str | Optimizer = codec.DEFAULT_OPTIMIZER,
    max_evals: int = codec.DEFAULT_MAX_EVALS,
    seed: int = 0,
) -> Compression:
    """Write a lossy copy of a file or array, with `code_size` numbers per `block` x `block` pixels.

    `code_size` defaults to an eighth of the pixels in a block, and half as many again for colour.
    """
    files = find_image(image).files if isinstance(image, str | os.PathLike) else ()
    neuroopt.check_output(out, files)
    check_not_an_image_name(out)
    source = as_image(image)
    pixels = source.channels()
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    if pixels.dtype.name not in coded_file.DTYPES:
        raise NeurooptError(
            f"{source.name} holds {pixels.dtype.name}, not 8 or 16-bit whole numbers."
        )
    block = check_count("block", block, 1, math.isqrt(coded_file.MAX_BLOCK_VALUES // len(pixels)))
    if code_size is None:
        code_size = math.ceil(block * block / 8 * (1.5 if len(pixels) > 1 else 1))
    code_size = check_count("code_size", code_size, 1, len(pixels) * block * block)
    bits = None if bits is None else check_count("bits", bits, 1, 16)
    check_size(
        f"{source.name}, in blocks,", (len(pixels) * block**2, *blocks.grid_of(pixels.shape, block))
    )

    mean, covariance = codec.moments(pixels, block)
    decoder = codec.train_decoder(covariance, code_size, optimizer, max_evals, seed)
    coded_file.save(codec.encode(pixels, block, mean, covariance, decoder, bits), source, out)

    restored, peak = coded_file.load(out).pixels, peak_of(pixels)
    return Compression(
        bytes=Path(out).stat().st_size,
        raw_bytes=pixels.nbytes + (0 if source.alpha is None else source.alpha.nbytes),
        source_bytes=sum(file.stat().st_size for file in files) or None,
        psnr=psnr(pixels, restored, peak),
        ssim=ssim(pixels, restored, peak),
        peak=peak,
    )


def decompress_image(file: PathLike, out: PathLike | None = None) -> Image:
    """Decode a compressed file, and write it as PNG, TIFF or NIfTI if `out` is given.

    `out` must be new: a file of that name may well be the original.
    """
    if out is not None:
        check_writable_format(out)
        neuroopt.check_output(out, [file])
        if Path(out).exists():
            raise NeurooptError(
                f"{out} exists, and a lossy copy would replace it: choose another name."
            )
    image = coded_file.load(file)
    if out is not None:
        write_image(image, out)
    return image


def peak_of(pixels: Array) -> int:
    """255 for 8 bits. Scans use a part of 16 bits, so 65,535 would flatter them."""
    return 255 if pixels.itemsize == 1 else max(1, int(pixels.max()) - int(pixels.min()))


def psnr(original: Array, restored: Array, peak: int) -> float:
    """In decibels; infinite for an exact copy."""
    pairs = zip(blocks.strips(original, 8), blocks.strips(restored, 8), strict=True)
    error = sum(np.square(np.subtract(a, b, dtype=float)).sum() for a, b in pairs) / original.size
    return 10 * math.log10(peak**2 / error) if error else math.inf


def ssim(original: Array, restored: Array, peak: int) -> float:
    """The mean over channels and slices; NaN for an image under 3 pixels wide."""
    window = min(7, *(n - 1 + n % 2 for n in original.shape[2:]))
    if window < 3:
        return math.nan
    # SSIM needs a dozen float copies of its input, so it gets strips that share a window's rows.
    scores, weights = [], []
    for at in np.ndindex(original.shape[:2]):
        for top in range(0, original.shape[2] - window + 1, _SSIM_ROWS):
            a, b = (each[at][top : top + _SSIM_ROWS + window - 1] for each in (original, restored))
            scores.append(structural_similarity(a, b, win_size=window, data_range=peak))
            weights.append(len(a) - window + 1)
    return float(np.average(scores, weights=weights))
