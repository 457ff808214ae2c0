"""DICOM files and series through pydicom. Of the tags only the geometry is kept."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels.processing import apply_color_lut

from neuroopt import Array, NeurooptError
from neuroopt_imaging.files.image import Image, blamed_on, check_size, places_voxels

EXTENSIONS = (".dcm", ".dicom", ".ima")
_LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
_GAP_TOLERANCE = 0.1  # of the usual gap: positions are rounded, a missing slice is far more
_GROUPS = {
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
}


def is_dicom(path: Path) -> bool:
    """Scanners often give these files no extension."""
    return path.suffix.lower() in EXTENSIONS or pydicom.misc.is_dicom(path)


def series_of(path: Path) -> tuple[str, str, Any] | None:
    """A file's series id, series number and position; None for an index or report."""
    tags = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    if "Rows" not in tags:
        if not tags.file_meta.get("MediaStorageSOPClassUID") or "Image" in _kind(tags):
            raise ValueError("it holds no image")
        return None
    position = tags.get("ImagePositionPatient")
    place = position and tuple(map(float, position))
    return str(tags.get("SeriesInstanceUID", "")), str(tags.get("SeriesNumber", "")), place


def _kind(tags: Any) -> str:
    return str(tags.file_meta.MediaStorageSOPClassUID.name)


def read_dicom(paths: Sequence[Path], name: str) -> Image:
    """One file, or the files of one series in any order."""
    frames = [frame for path in paths for frame in _frames(path, len(paths))]
    for frame in frames:
        parallel = np.allclose(frame.directions, frames[0].directions, atol=1e-3)
        if frame.plane.shape != frames[0].plane.shape or not parallel:
            raise NeurooptError(
                f"{frame.path} has another size or direction than {frames[0].path} in its series."
            )
    frames, step = _in_order(frames, name)
    first = frames[0]
    measured = first.tag("PixelSpacing") or first.tag("ImagerPixelSpacing")
    height, width = map(float, measured or (1, 1))
    along_row, along_column = first.directions
    affine = np.eye(4)
    affine[:3] = np.c_[along_row * width, along_column * height, step, first.origin]
    if not places_voxels(affine):
        raise ValueError("its orientation and spacing do not place the pixels")
    pixels, rescale = np.stack([frame.plane for frame in frames]), first.rescale
    if any(frame.rescale != rescale for frame in frames):
        scales = np.array([frame.rescale for frame in frames], np.float32)
        slopes, intercepts = scales.T[..., None, None, None]
        pixels, rescale = pixels * slopes + intercepts, (1.0, 0.0)
    return Image(
        np.moveaxis(pixels, -1, 0),
        name,
        "dicom",
        spacing=(float(np.linalg.norm(step)), height, width) if measured else None,
        affine=_LPS_TO_RAS @ affine,
        rescale=rescale,
        inverted=first.file.PhotometricInterpretation == "MONOCHROME1",
    )


def _frames(path: Path, n_files: int) -> "list[_Frame]":
    with blamed_on(path):
        file = pydicom.dcmread(path, force=True, defer_size="64 KB")
        count = int(file.get("NumberOfFrames") or 1)
        check_size(path, (n_files * count, file.Rows, file.Columns))
        if "TransferSyntaxUID" not in file.file_meta:  # from before files had a preamble
            file.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
        values = file.pixel_array
        if file.PhotometricInterpretation == "PALETTE COLOR":
            values = apply_color_lut(values, file)
        del file.PixelData
        planes = values.reshape(count, file.Rows, file.Columns, -1)
        return [_Frame(path, file, index, plane) for index, plane in enumerate(planes)]


class _Frame:
    """One slice. An enhanced file keeps its frames' tags in functional groups."""

    def __init__(self, path: Path, file: Any, index: int, plane: Array) -> None:
        self.path, self.file, self.index, self.plane = path, file, index, plane
        cosines = self.tag("ImageOrientationPatient")
        if not any(cosines or ()):  # some exports write zeros
            cosines = (1, 0, 0, 0, 1, 0)
        self.directions = np.array(cosines, float).reshape(2, 3)
        position = self.tag("ImagePositionPatient")
        self.origin = np.array(position or (0, 0, 0), float)
        # A plain multi-frame file gives the position of its first frame only.
        self.placed = bool(position) and (not index or "PerFrameFunctionalGroupsSequence" in file)
        self.rescale = (
            float(self.tag("RescaleSlope") or 1),
            float(self.tag("RescaleIntercept") or 0),
        )

    def tag(self, keyword: str) -> Any:
        groups = [
            *self.file.get("PerFrameFunctionalGroupsSequence", [])[self.index : self.index + 1],
            *self.file.get("SharedFunctionalGroupsSequence", []),
        ]
        for group in groups:
            for item in group.get(_GROUPS.get(keyword, "PixelMeasuresSequence"), []):
                if keyword in item:
                    return item.get(keyword)
        return self.file.get(keyword)


def _in_order(frames: list[_Frame], name: str) -> tuple[list[_Frame], Array]:
    """The frames sorted along their normal, and the step from one to the next."""
    first = frames[0]
    normal = np.cross(*first.directions)
    if len(frames) == 1 or not all(frame.placed for frame in frames):
        keys = [(int(frame.file.get("InstanceNumber") or 0), frame.index) for frame in frames]
        if len(set(keys)) < len(keys):
            raise NeurooptError(f"the slices of {name} have no positions or numbers to order them.")
        gap = abs(float(first.tag("SpacingBetweenSlices") or first.tag("SliceThickness") or 0))
        return [frames[i] for i in sorted(range(len(keys)), key=keys.__getitem__)], normal * (
            gap or 1
        )
    frames = sorted(frames, key=lambda frame: frame.origin @ normal)
    gaps = np.diff([frame.origin @ normal for frame in frames])
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    odd = gaps.argmin() if gaps.min() < 1e-4 else abs(gaps - usual).argmax()
    pair = f"{frames[odd].path} and {frames[odd + 1].path}"
    if gaps[odd] < 1e-4:
        raise NeurooptError(f"{pair} are slices at the same place: keep one volume in a series.")
    if abs(gaps[odd] - usual) > _GAP_TOLERANCE * usual:
        raise NeurooptError(
            f"{pair} are {gaps[odd]:.3g} mm apart, other slices {usual:.3g} mm: is one missing?"
        )
    return frames, (frames[-1].origin - frames[0].origin) / len(gaps)
