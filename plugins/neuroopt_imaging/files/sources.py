"""Finding the images in a folder, and reading or writing one in whichever format it has."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

import neuroopt
from neuroopt import NeurooptError
from neuroopt_imaging.files import dicom, nifti, pictures
from neuroopt_imaging.files.image import Image, blamed_on

PathLike: TypeAlias = str | os.PathLike[str]

_NIFTI, _TIFF = (".nii.gz", ".nii"), (".ome.tif", ".ome.tiff", ".tif", ".tiff")
_PICTURES = (".png", ".jpg", ".jpeg", ".jpe", ".gif", ".bmp", ".ppm", ".pgm", ".webp")
_EXTENSIONS = (*_NIFTI, *_TIFF, *_PICTURES)
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@dataclass(frozen=True)
class Source:
    """An image on disk: one file, or the files of a DICOM series in the folder `path`."""

    stem: str
    path: Path
    files: tuple[Path, ...]

    def read(self) -> Image:
        """The content decides the format, since files get renamed."""
        first = self.files[0]
        with blamed_on(self.path), first.open("rb") as file:
            if first.name.lower().endswith(_NIFTI):
                image = nifti.read_nifti(first)
            elif dicom.is_dicom(first):
                image = dicom.read_dicom(self.files, str(self.path))
            elif file.read(4) in _TIFF_SIGNATURES:
                image = pictures.read_tiff(first)
            else:
                image = pictures.read_picture(first)
        return replace(image, name=str(self.path))


def read_image(path: PathLike) -> Image:
    """Read a PNG, JPEG, GIF, TIFF, NIfTI or DICOM file, or a folder with one DICOM series."""
    return find_image(path).read()


def find_image(path: PathLike) -> Source:
    """The only image at `path`."""
    first, *others = find_images(path)
    if others:
        raise NeurooptError(f"{path} holds {len(others) + 1} images: name one of them.")
    return first


def write_image(image: Image, path: PathLike) -> None:
    """Write PNG, TIFF or NIfTI, as the extension says."""
    name = check_writable_format(path)
    if name.endswith(".png"):
        image = _fit_for_png(image, path)
    elif name.endswith(_NIFTI) and image.alpha is not None:
        raise NeurooptError(f"{path}: NIfTI holds no opacity; write .png or .tif.")
    if image.palette is not None and (image.alpha is not None or name.endswith(_NIFTI)):
        image = replace(image, pixels=image.channels(), palette=None)
    with neuroopt.atomic_write(path) as temporary:
        if name.endswith(_NIFTI):
            nifti.write_nifti(image, temporary)
        elif name.endswith(_TIFF):
            pictures.write_tiff(image, temporary)
        else:
            pictures.write_png(image, temporary)


def check_writable_format(path: PathLike) -> str:
    """Return the file's name in lower case, if it is that of a lossless format."""
    name = Path(path).name.lower()
    if not name.endswith((".png", *_TIFF, *_NIFTI)):
        raise NeurooptError(f"cannot write {path}: the name must end in .png, .tif or .nii.gz.")
    return name


def check_not_an_image_name(path: PathLike) -> None:
    """A model or a compressed file under such a name would replace a picture, or pose as one."""
    if Path(path).name.lower().endswith((*_EXTENSIONS, *dicom.EXTENSIONS)):
        raise NeurooptError(f"{path} is named like an image, which it would not be: rename it.")


def find_images(place: PathLike) -> list[Source]:
    """The images in a folder by name, or the one file. Subfolders count if they hold DICOM."""
    folder = Path(place)
    if not folder.exists():
        raise NeurooptError(f"{place} does not exist.")
    if not folder.is_dir():
        return [_single(folder)]
    entries = _visible(folder.iterdir(), folder)
    found = [_single(path) for path in entries if _has_extension(path) and not path.is_dir()]
    found += _dicom_images(entries, folder, loose=True)
    for inner in filter(Path.is_dir, entries):
        found += _dicom_images(_visible(inner.rglob("*"), inner), inner, loose=False)
    if not found:
        raise NeurooptError(f"{place} holds no PNG, JPEG, GIF, TIFF, NIfTI or DICOM image.")
    by_stem: dict[str, Source] = {}
    for source in found:
        if (other := by_stem.setdefault(source.stem.casefold(), source)) is not source:
            raise NeurooptError(f"{other.path} and {source.path} have one base name: keep one.")
    return [by_stem[stem] for stem in sorted(by_stem)]


def _single(path: Path) -> Source:
    known = (*_EXTENSIONS, *dicom.EXTENSIONS)
    extension = next((end for end in known if path.name.lower().endswith(end)), "")
    return Source(path.name[: len(path.name) - len(extension)], path, (path,))


def _has_extension(path: Path) -> bool:
    return path.name.lower().endswith(_EXTENSIONS)


def _visible(paths: Iterable[Path], folder: Path) -> list[Path]:
    hidden = (".", "__MACOSX")
    return sorted(
        p for p in paths if not any(s.startswith(hidden) for s in p.relative_to(folder).parts)
    )


def _dicom_images(paths: list[Path], folder: Path, loose: bool) -> Iterator[Source]:
    """Files form a volume if they share a series; `loose` ones must also lie at several places."""
    series = defaultdict(list)
    for path in paths:
        if path.is_file() and not _has_extension(path) and dicom.is_dicom(path):
            with blamed_on(path):
                if described := dicom.series_of(path):
                    series[described[:2]].append((path, described[2]))
    for (_, number), members in series.items():
        files, places = zip(*members, strict=True)
        if loose and len(set(places)) == 1:
            yield from map(_single, files)
        else:
            stem = folder.resolve().name + (f"_series{number}" if len(series) > 1 else "")
            yield Source(stem, folder, files)


def _fit_for_png(image: Image, path: PathLike) -> Image:
    pixels = image.pixels
    if image.ndim == 3 or len(pixels) not in (1, 3):
        raise NeurooptError(f"{path}: PNG holds one grey or colour slice; write .tif or .nii.gz.")
    if image.inverted:
        raise NeurooptError(f"{path}: PNG would show this image as a negative; write .tif.")
    if pixels.dtype in (bool, np.uint8, np.uint16):
        return image
    if pixels.dtype.kind == "f" or pixels.min() < 0 or pixels.max() > 65535:
        raise NeurooptError(f"{path}: PNG holds whole numbers 0 to 65535; write .tif or .nii.gz.")
    return replace(image, pixels=pixels.astype(np.uint16))
