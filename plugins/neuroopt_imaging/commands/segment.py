"""Train a model that segments images or volumes, or apply one."""

import argparse
from collections.abc import Mapping

import neuroopt_imaging
from neuroopt import layer_sizes
from neuroopt_imaging.commands.printing import add_json_argument, print_json

_SETTINGS = ["optimizer", "loss", "preset", "passes", "hidden_layer_sizes", "max_evals", "pixels"]
_SETTINGS += ["validation_fraction", "unlabelled", "background", "seed"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare both actions and their arguments."""
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    train = actions.add_parser("train", help="learn from labelled images")
    apply = actions.add_parser("apply", help="write a label image and an overlay for each image")
    apply.add_argument("model", metavar="MODEL")
    for action in (train, apply):
        add = action.add_argument
        add("--images", metavar="DIR", required=True, help="a folder of images, or one image")
        add("--labels", metavar="DIR", required=action is train, help="true labels, paired by name")
        add("--masks", metavar="DIR", help="non-zero where the image counts")
        add("--unlabelled", metavar="VALUE", help="the label of pixels that nobody labelled")
        add_json_argument(action)
    apply.add_argument("--out", metavar="DIR", required=True, help="the folder for the results")
    add = train.add_argument
    add("--out", metavar="MODEL", required=True, help="the model file to write")
    add("--background", metavar="VALUE", help="the background's label (default: the lowest)")
    add("--preset", metavar="NAME", help="vessels, organs or paper (default: by the labels)")
    add("--optimizer", metavar="SPEC", help="such as ga (default: es, then adam)")
    add("--loss", metavar="SPEC", help="of the last pass, such as dice (default: log_loss)")
    add("--passes", type=int, metavar="N", help="networks, each refining the one before")
    add(
        "--hidden", dest="hidden_layer_sizes", type=layer_sizes, metavar="48,24", help="layer sizes"
    )
    add("--max-evals", type=int, metavar="N", help="evaluations for each pass")
    add("--pixels", type=int, metavar="N", help="training pixels drawn for each pass")
    add("--validation-fraction", type=float, metavar="X", help="images held out (default: 0.15)")
    add("--seed", type=int, metavar="N", help="default: 0")


def run(args: argparse.Namespace) -> None:
    """Progress goes to standard error, and results to standard output."""
    _train(args) if args.action == "train" else _apply(args)


def _train(args: argparse.Namespace) -> None:
    given = {name: vars(args)[name] for name in _SETTINGS if vars(args)[name] is not None}
    training = neuroopt_imaging.train_segmenter(
        args.images, args.labels, args.masks, out=args.out, verbose=True, **given
    )
    if args.json:
        print_json({"threshold": training.model.threshold, "validation": training.validation})
        return
    if training.validation:
        print(f"Validation images, which also chose the threshold {training.model.threshold}:")
        _print_scores(training.validation)
    else:
        print("No image was held out, so there is no score, and the threshold is not validated.")
    print(f"Saved {args.out}.")


def _apply(args: argparse.Namespace) -> None:
    scores = neuroopt_imaging.apply_segmenter(
        args.model,
        args.images,
        args.out,
        args.masks,
        args.labels,
        unlabelled=args.unlabelled,
        verbose=True,
    )
    if args.json:
        print_json({"scores": scores})
        return
    if args.labels:
        _print_scores(scores)
    print(f"Wrote {len(scores)} label image{'s' * (len(scores) > 1)} and overlays to {args.out}.")


def _print_scores(scores: Mapping[str, Mapping[str, float]]) -> None:
    from neuroopt_imaging.segmentation.scores import mean_scores

    mean = mean_scores(scores.values())
    width = max(len(name) for name in (*scores, "image"))
    print(f"{'image':<{width}}", *(f"{key:>11}" for key in mean))
    for name, row in (*scores.items(), ("mean", mean)):
        print(
            f"{name:<{width}}", *(f"{value:>{max(11, len(key))}.4f}" for key, value in row.items())
        )
