"""Compress an image, lossily, with a network that has a narrow hidden layer."""

import argparse
from dataclasses import asdict

import neuroopt_imaging
from neuroopt_imaging.commands.printing import add_json_argument, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("image", metavar="IMAGE", help="grey or colour, 8 or 16 bits, a picture or a volume")
    add("--out", metavar="FILE", required=True, help="the compressed file to write")
    add("--code-size", type=int, metavar="N", help="hidden units (default: 8 grey, 12 colour)")
    add("--block", type=int, metavar="N", help="a block's side in pixels (default: 8)")
    add("--bits", type=int, metavar="N", help="for the widest code (default: what costs 0.25 dB)")
    add("--optimizer", metavar="SPEC", help="such as pso (default: de, then adam)")
    add("--max-evals", type=int, metavar="N", help="default: 20000")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    """Print the size and what was lost."""
    names = ("code_size", "block", "bits", "optimizer", "max_evals", "seed")
    given = {name: vars(args)[name] for name in names if vars(args)[name] is not None}
    done = neuroopt_imaging.compress_image(args.image, args.out, **given)
    if args.json:
        print_json(asdict(done) | {"ratio": done.ratio, "lossy": True})
        return
    print(f"Wrote {args.out}: {done.bytes:,} bytes, decoder included.")
    print(f"Ratio {done.ratio:.2f} to the raw pixels ({done.raw_bytes:,} bytes)", end="")
    if done.source_bytes:
        print(
            f", {done.source_bytes / done.bytes:.2f} to the file ({done.source_bytes:,} bytes)",
            end="",
        )
    print(f".\nPSNR {done.psnr:.2f} dB, SSIM {done.ssim:.4f}, at a full scale of {done.peak:,}.")
    print("This compression is lossy: keep the original.")
