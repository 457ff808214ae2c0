"""Turn a file made by `neuroopt compress` back into an image."""

import argparse

import neuroopt_imaging
from neuroopt import add_flag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("file", metavar="FILE", help="the compressed file")
    add_flag(parser, "--out", "the new .png, .tif or .nii.gz to write", "IMAGE", required=True)


def run(args: argparse.Namespace) -> None:
    """Say what was written."""
    image = neuroopt_imaging.decompress_image(args.file, args.out)
    print(
        f"Wrote {args.out}: {image.size_text}, {image.pixels.dtype}, a lossy copy of the original."
    )
