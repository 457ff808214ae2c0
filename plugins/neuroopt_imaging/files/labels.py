"""Label images as people save them, and writing results back with the same values."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from neuroopt import Array, NeurooptError
from neuroopt_imaging.files.image import Image

MAX_CLASSES = 32
UNLABELLED = 255  # among class positions
_COLOUR = 1 << 30  # added to 0xRRGGBB, so that a colour is one number and a grey stays itself
_NOISE = 16  # grey levels by which JPEG moves an even area


@dataclass(frozen=True)
class Classes:
    """What each class is called in label files. The background comes first.

    Attributes:
        values: Numbers, or colours as made by `parse_value`.
        indices: Each class's place in the palette, if the files have one.
        bilevel: Whether the files have one bit per pixel.
    """

    values: tuple[int, ...]
    indices: tuple[int, ...] = ()
    bilevel: bool = False

    @property
    def names(self) -> list[str]:
        """The values as users write them."""
        return [value_text(value) for value in self.values]

    def positions(self, labels: Image, unlabelled: int | None) -> Array:
        """Each pixel's place among the classes, or UNLABELLED."""
        values = label_values(labels)
        found = [v for v in distinct(values) if v not in ignored(labels, unlabelled)]
        known = dict(zip(self.values, range(len(self.values)), strict=True))
        if self.values in ((0, 1), (0, 255)) and not {1, 255} <= {*found}:
            known = {0: 0, 1: 1, 255: 1}  # the two ways to save one binary mask
        if strange := [value for value in found if value not in known]:
            raise NeurooptError(
                f"{labels.name} has the label {value_text(strange[0])}, but the classes are "
                f"{', '.join(self.names)}. If it marks pixels without a label, pass --unlabelled."
            )
        positions = np.full(values.shape, UNLABELLED, np.uint8)
        for value in found:
            positions[values == value] = known[value]
        return positions

    def image(self, positions: Array, like: Image) -> Image:
        """A label image with the geometry of `like`. NIfTI holds numbers in place of colours."""
        values, palette = np.array(self.values), None
        coloured = values.max() >= _COLOUR
        colours = np.array([_rgb(value) for value in self.values]).astype(np.uint8)
        if like.format in ("nifti", "dicom"):
            table = np.array(self.indices or range(len(values))) if coloured else values
        elif self.indices:
            table, palette = np.array(self.indices), np.zeros((256, 3), np.uint8)
            palette[table] = colours
        else:
            table = colours.T if coloured else values
        dtype = np.result_type(*map(np.min_scalar_type, (table.min(), table.max())))
        if self.bilevel and like.format == "picture" and like.ndim == 2:
            dtype = np.dtype(bool)
        pixels = np.atleast_2d(table).astype(dtype)[:, positions]
        return Image(
            pixels,
            like.name,
            like.format,
            like.spacing,
            like.affine,
            like.space_codes,
            palette=palette,
            two_axes=like.two_axes,
            file_unit=like.file_unit,
        )


def label_values(labels: Image) -> Array:
    """One whole number per pixel: the grey value, or the colour. Transparent pixels are 0."""
    channels = labels.channels()
    if labels.palette is not None and labels.alpha is None and not labels.palette.any():
        channels = labels.pixels  # saved by a script that never set the colours
    if channels.dtype == bool:
        channels = channels * np.uint8(255)
    if labels.rescale != (1, 0):
        channels = channels * np.float32(labels.rescale[0]) + np.float32(labels.rescale[1])
    if channels.dtype.kind == "f":
        whole = np.rint(channels)
        if not (abs(channels - whole) < 0.01).all() or abs(whole).max() >= _COLOUR:
            raise NeurooptError(
                f"{labels.name} has values that are not whole numbers, as labels are."
            )
        channels = whole.astype(np.int32)
    if labels.alpha is not None:
        painted = labels.alpha > labels.alpha.max() / 2
        black_strokes = not painted.all() and not channels[:, painted].any()
        channels = (np.full(channels.shape, 255, np.uint8) if black_strokes else channels) * painted
    values: Array = channels[0]
    if not (grey := (channels == values).all(axis=0)).all():
        if len(channels) != 3 or channels.dtype != np.uint8:
            raise NeurooptError(f"{labels.name} must hold one number or 8-bit colour per pixel.")
        red, green, blue = channels.astype(np.int32)
        values = np.where(grey, red, _COLOUR | red << 16 | green << 8 | blue)
    found = distinct(values)
    if len(found) > 3 and found[0] == 0 and found[-1] >= 255:
        shades = _shades(channels) if found[-1] >= _COLOUR else values
        if shades.max() == 255 and _only_soft_edges(shades):
            return (shades > 127) * values.flat[shades.argmax()]
    if labels.lossy or len(found) > MAX_CLASSES + 1 or _speckled(values, found):
        return _black_and_white(channels.mean(axis=0), labels)
    return values


def _shades(channels: Array) -> Array:
    """From 0 to 255 if all pixels mix black with one colour, and otherwise 0."""
    strength = channels.max(axis=0)
    colour = channels.reshape(3, -1)[:, strength.argmax()]
    share = strength / np.float32(strength.max())
    mixed = abs(channels - np.multiply.outer(colour, share)).max() <= 2
    return np.rint(255 * share * mixed).astype(np.uint8)


def _only_soft_edges(shades: Array) -> bool:
    """Whether the greys lie between black and white, as after resizing, and so are no classes.

    Thin strokes of 1 and 2 on an unlabelled 255 have as much contrast, but nothing darker nearby.
    """
    between = (shades > 0) & (shades < 255)
    greys = shades[between]
    if not ((greys >= _NOISE) & (greys <= 255 - _NOISE)).any():
        return False
    darkest = ndimage.minimum_filter(shades, size=5)[between]
    contrast = ndimage.maximum_filter(shades, size=5)[between] - darkest
    return bool(np.mean((contrast > 127) & (darkest < greys)) > 0.95)


def _speckled(values: Array, found: list[int]) -> bool:
    """Whether specks of nearly black and nearly white show that this once was a JPEG."""
    dark, light = (sum(0 < abs(value - end) < _NOISE for value in found) for end in (0, 255))
    if min(dark, light) < 2 or found[0] < 0 or found[-1] > 255:
        return False
    even = ndimage.morphological_gradient(values, size=2) == 0
    return bool(even[(values > 0) & (values < 255)].mean() < 0.1)


def _black_and_white(grey: Array, labels: Image) -> Array:
    """A two-level mask, cleaned of what JPEG or a soft brush left between the levels."""
    if grey.max() <= 255 and ((grey < 64) | (grey > 191)).mean() > 0.9 and not 0 < grey.max() < 192:
        # Blur leaves slopes. An even area of grey is another class, however small.
        between = (grey >= _NOISE) & (grey <= 255 - _NOISE)
        slopes = ndimage.morphological_gradient(grey, size=3)[between]
        if np.count_nonzero(slopes < (_NOISE if labels.lossy else 1)) <= 0.05 * len(slopes):
            return (grey > 127) * np.uint8(255)
    cause = "is a JPEG, which blurs labels" if labels.lossy else f"has over {MAX_CLASSES} values"
    raise NeurooptError(f"{labels.name} {cause}, and is not black and white: is it a label image?")


def distinct(values: Array) -> list[int]:
    """The sorted values. Labels come in long runs, so only the start of each is looked at."""
    flat = values.ravel("K")
    return np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[0])).tolist()


def palette_indices(labels: Image) -> dict[int, int]:
    """The palette index of each value that a palette image uses."""
    if labels.palette is None or not labels.palette.any():
        return {}
    return {_value(*labels.palette[index].tolist()): index for index in distinct(labels.pixels)}


def ignored(labels: Image, unlabelled: int | None) -> set[int | None]:
    """The values that mean "no label". In a palette image, `unlabelled` may be an index."""
    return {unlabelled, *(v for v, index in palette_indices(labels).items() if index == unlabelled)}


def parse_value(text: int | str | None) -> int | None:
    """Read a label as users write it: 255 or #ff0000."""
    try:
        if isinstance(text, str) and text.startswith("#"):
            return _value(*bytes.fromhex(text[1:]))
        return None if text is None else int(text)
    except (TypeError, ValueError):
        raise NeurooptError(
            f"a label is a whole number or a colour such as #ff0000, got {text!r}."
        ) from None


def value_text(value: int) -> str:
    """The inverse of `parse_value`."""
    return f"#{value - _COLOUR:06x}" if value >= _COLOUR else str(value)


def _value(red: int, green: int, blue: int) -> int:
    return red if red == green == blue else _COLOUR | red << 16 | green << 8 | blue


def _rgb(value: int) -> tuple[int, ...]:
    return tuple((value - _COLOUR).to_bytes(3)) if value >= _COLOUR else (value,) * 3
