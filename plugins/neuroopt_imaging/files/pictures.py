"""PNG, JPEG, GIF and their like through Pillow, and TIFF through tifffile."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import PIL.Image
import tifffile
from PIL import ImageOps, ImageSequence

from neuroopt import Array, NeurooptError
from neuroopt_imaging.files.image import MILLIMETRES, Image, check_size

_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP")
_PNG_BIT_DEPTH_AT = 24
_LOST_PAGES = ("invalid page offset", "invalid offset", "corrupted")
_MILLIMETRES = MILLIMETRES | {"nm": 1e-6, "cm": 10.0, "m": 1e3}
_MILLIMETRES |= dict.fromkeys(("um", "µm", "\\u00B5m", "microns"), 1e-3)


def read_picture(path: Path) -> Image:
    """Turned as a viewer shows it. The frames of a GIF are slices."""
    with PIL.Image.open(path, formats=_FORMATS) as file:
        frames = getattr(file, "n_frames", 1) if file.format != "MPO" else 1  # a preview
        if frames > 1 and file.format != "GIF":
            raise NeurooptError(f"{path} is an animation: save its frames as a TIFF stack.")
        check_size(path, (frames, *file.size))
        if frames > 1:
            stack = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(file)]
            return Image.from_array(stack)
        if file.format == "PNG" and file.mode in ("RGB", "RGBA"):
            data = path.read_bytes()
            if data[_PNG_BIT_DEPTH_AT] == 16:  # Pillow would drop the low bytes
                return _from_samples(imagecodecs.png_decode(data))
        if file.format == "PPM" and file.mode == "RGB" and _ppm_maximum(file) > 255:
            raise NeurooptError(f"{path} is a 16-bit colour PPM: save it as PNG or TIFF.")
        lossy = file.format in ("JPEG", "MPO")
        picture = ImageOps.exif_transpose(file)
    if picture.mode == "P":
        palette = np.zeros((256, 3), np.uint8)
        palette.flat[: len(picture.getpalette() or ())] = picture.getpalette() or ()
        alpha = np.asarray(picture.convert("RGBA"))[..., 3]
        return replace(Image.from_array(np.asarray(picture)), palette=palette).with_alpha(alpha)
    if picture.mode in ("CMYK", "YCbCr"):
        picture = picture.convert("RGB")
    values = np.asarray(picture, np.uint16 if picture.mode == "I" else None)  # I: a 16-bit PGM
    return replace(_from_samples(values), lossy=lossy)


def _ppm_maximum(file: Any) -> int:
    """Pillow scales any other than 255 to 8 bits."""
    codec, *_, arguments = file.tile[0]
    return 255 if codec == "raw" else int(arguments[-1])


def _from_samples(values: Array) -> Image:
    if values.shape[2:] == (2,):
        return Image.from_array(values[..., 0]).with_alpha(values[..., 1])
    return Image.from_array(values)


def read_tiff(path: Path) -> Image:
    """Pages are slices. Spacing comes from ImageJ's or OME's metadata, never from a print size."""
    with _refusing_lost_pages(), tifffile.TiffFile(path) as file:
        first = file.series[0]
        # Pages that were appended one by one are a series each.
        parts = [part for part in file.series if part.shape == first.shape]
        if len(parts) > 1 and "Y" not in first.axes[:1]:
            raise NeurooptError(f"{path} holds {len(parts)} stacks: save each as its own file.")
        check_size(path, (len(parts), *first.shape))
        values = np.stack([part.asarray() for part in parts])
        page, (spacing, unit) = first.keyframe, _tiff_spacing(file)
        colours = page.colormap if page.photometric == tifffile.PHOTOMETRIC.PALETTE else None
        turn = int(page.tags.valueof("Orientation", 1))
    axes = "I" + first.axes
    if sum(n > 1 for n, axis in zip(values.shape, axes, strict=True) if axis not in "SCYX") > 1:
        raise NeurooptError(f"{path} has the axes {first.axes}: save one volume per file.")
    order = sorted(range(len(axes)), key=lambda i: {"S": 0, "C": 0, "Y": 2, "X": 3}.get(axes[i], 1))
    channels = np.prod([n for n, axis in zip(values.shape, axes, strict=True) if axis in "SC"])
    values = values.transpose(order)
    pixels, alpha = _as_shown(values.reshape(int(channels), -1, *values.shape[-2:]), turn), None
    if any(page.extrasamples[-1:]):
        pixels, alpha = pixels[:-1], pixels[-1]
    if spacing and turn > 4:
        spacing = (spacing[0], spacing[2], spacing[1])
    inverted = page.photometric == tifffile.PHOTOMETRIC.MINISWHITE
    if inverted and pixels.dtype == bool:  # how tifffile saves any mask: True is still True
        inverted = False
    palette = None
    if colours is not None:
        palette = (colours.T >> (8 if colours.max() > 255 else 0)).astype(np.uint8)
    image = Image(pixels, str(path), "tiff", spacing, inverted=inverted, palette=palette)
    return replace(image, file_unit="micron" if unit < 1 else "mm").with_alpha(alpha)


@contextmanager
def _refusing_lost_pages() -> Iterator[None]:
    """Of a stack that was cut short, tifffile returns the first pages and only logs the rest."""
    messages = []

    def keep_unprinted(record: logging.LogRecord) -> bool:
        messages.append(record.getMessage())
        return False

    tifffile.logger().addFilter(keep_unprinted)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(keep_unprinted)
    if any(sign in message for message in messages for sign in _LOST_PAGES):
        raise ValueError("it is truncated or damaged, and pages are missing")


def _as_shown(pixels: Array, orientation: int) -> Array:
    flipped = {2: (3,), 3: (2, 3), 4: (2,), 6: (2,), 7: (2, 3), 8: (3,)}.get(orientation, ())
    pixels = np.flip(pixels, flipped)
    return pixels.swapaxes(2, 3) if orientation > 4 else pixels


def _tiff_spacing(file: Any) -> tuple[tuple[float, ...] | None, float]:
    """In millimetres, and how many of those the file's own unit is."""
    if file.is_ome:
        images = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
        sizes = (images[0] if isinstance(images, list) else images)["Pixels"]
        if "PhysicalSizeX" in sizes:
            keys = [f"PhysicalSize{a if f'PhysicalSize{a}' in sizes else 'X'}" for a in "ZYX"]
            units = {key: _MILLIMETRES.get(sizes.get(f"{key}Unit"), 1e-3) for key in keys}
            return tuple(sizes[key] * units[key] for key in keys), units["PhysicalSizeX"]
    notes = file.imagej_metadata or {}
    if notes.get("unit") not in _MILLIMETRES and "spacing" not in notes:
        return None, 1.0
    x, y = (1 / per_unit for per_unit in file.pages.first.resolution)
    unit = _MILLIMETRES.get(notes.get("unit", ""), 1.0)
    return tuple(unit * size for size in (abs(notes.get("spacing", 1.0)), y, x)), unit


def write_png(image: Image, path: Path) -> None:
    """One slice of 1, 8 or 16 bits."""
    if image.palette is not None:
        picture = PIL.Image.fromarray(image.pixels[0, 0])
        picture.putpalette(image.palette.tobytes())
        picture.save(path, "PNG")
    elif image.pixels.dtype == bool:
        PIL.Image.fromarray(image.pixels[0, 0]).save(path, "PNG")
    else:
        path.write_bytes(imagecodecs.png_encode(_samples(image)[0], level=3))


def write_tiff(image: Image, path: Path) -> None:
    """With the spacing where ImageJ looks for it."""
    samples = _samples(image)
    options: dict[str, Any] = {"photometric": "miniswhite" if image.inverted else "minisblack"}
    if image.palette is not None:
        options = {"photometric": "palette", "colormap": image.palette.T * np.uint16(257)}
    elif len(image.pixels) == 3:
        options = {"photometric": "rgb"}
    if image.alpha is not None:
        options["extrasamples"] = ["unassalpha"]
    if image.spacing:
        depth, height, width = (size / MILLIMETRES[image.file_unit] for size in image.spacing)
        options |= {
            "resolution": (1 / width, 1 / height),
            "resolutionunit": "none",
            "metadata": None,
        }
        options["description"] = (
            f"ImageJ=1.11a\nimages={len(samples)}\nslices={len(samples)}\n"
            f"unit={image.file_unit}\nspacing={depth}\n"
        )
    if samples.shape[-1] > 1:
        options["planarconfig"] = "contig"
    else:
        samples = samples[..., 0]
    tifffile.imwrite(
        path, samples if image.ndim == 3 else samples[0], compression="zlib", **options
    )


def _samples(image: Image) -> Array:
    planes = [*image.pixels] if image.alpha is None else [*image.pixels, image.alpha]
    return np.stack(planes, axis=-1)
