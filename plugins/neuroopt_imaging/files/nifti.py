"""NIfTI through nibabel. Of a header only the geometry is kept."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from neuroopt import Array
from neuroopt_imaging.files.image import MILLIMETRES, Image, check_size, places_voxels

_BEST_GZIP_RATIO = 1032


def read_nifti(path: Path) -> Image:
    """A fourth axis holds channels."""
    file: Any = nibabel.load(path, mmap=False)
    check_size(path, file.shape)
    room = path.stat().st_size * (_BEST_GZIP_RATIO if path.suffix.lower() == ".gz" else 1)
    if math.prod(file.shape) * file.get_data_dtype().itemsize > room:  # nibabel allocates first
        raise ValueError("it is truncated: its header declares more voxels than it holds")
    values = np.asarray(file.dataobj.get_unscaled())
    if values.dtype.names:
        values = structured_to_unstructured(values)[..., :3]
    grid = (*file.shape, 1, 1)[:3]
    unit = file.header.get_xyzt_units()[0].replace("unknown", "mm")
    affine = _scaled(file.affine, MILLIMETRES[unit])
    codes = int(file.header["qform_code"]), int(file.header["sform_code"])
    if not places_voxels(affine):
        raise ValueError("its affine does not place the voxels")
    return Image(
        values.astype(values.dtype.newbyteorder("="), copy=False).reshape(*grid, -1, order="F").T,
        str(path),
        "nifti",
        spacing=tuple(map(float, nibabel.affines.voxel_sizes(affine)[::-1])),
        affine=affine,
        space_codes=codes,
        rescale=(float(file.dataobj.slope), float(file.dataobj.inter)),
        two_axes=len(file.shape) == 2,
        file_unit=unit,
    )


def write_nifti(image: Image, path: Path) -> None:
    """Into a fresh header, so that no text from the source survives."""
    values = image.pixels.T if len(image.pixels) > 1 else image.pixels[0].T
    if image.two_axes and values.shape[2:] == (1,):
        values = values[..., 0]
    affine = image.affine
    if affine is None:
        affine = np.diag([*(image.spacing or (1, 1, 1))[::-1], 1])
    affine = _scaled(affine, 1 / MILLIMETRES[image.file_unit])
    file: Any = nibabel.Nifti1Image(values, affine, dtype=values.dtype)
    file.set_qform(affine, image.space_codes[0])
    file.set_sform(affine, image.space_codes[1])
    file.header.set_xyzt_units(image.file_unit)
    file.header.set_slope_inter(*image.rescale)
    nibabel.save(file, path)


def _scaled(affine: Array, factor: float) -> Array:
    return np.diag([factor, factor, factor, 1]) @ affine
