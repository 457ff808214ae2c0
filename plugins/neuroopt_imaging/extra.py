"""The plugin loads without its libraries, and says how to get them when one is needed."""

import neuroopt


def require_extra() -> None:
    """Raise the install line unless everything in the extra `imaging` can be imported."""
    for module in ("nibabel", "pydicom", "pywt", "PIL", "tifffile", "imagecodecs", "skimage"):
        neuroopt.require(module, "imaging")
