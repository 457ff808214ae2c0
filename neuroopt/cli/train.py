"""Train a model on a table, and say how well it does on held-out rows.

The saved model is trained on every row. Ctrl-C saves the best one so far.
"""

import argparse
import json
import sys

from neuroopt.cli.table_options import add_column_arguments, add_format_arguments, table_options
from neuroopt.registry.specs import layer_sizes

_SEARCH_OPTIONS = (
    "optimizer",
    "loss",
    "hidden_layer_sizes",
    "activation",
    "alpha",
    "max_evals",
    "max_time",
    "early_stopping",
    "class_weight",
    "random_state",
    "backend",
    "folds",
    *("select", "select_optimizer", "select_penalty", "select_evals"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "data", metavar="DATA", help="a table file, openml:ID, or a data set's name"
    )
    parser.add_argument("--out", metavar="MODEL", required=True, help="the model file to write")
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    add_column_arguments(parser)
    add = parser.add_argument_group("training (default: as in NeuroClassifier)").add_argument
    add("--optimizer", metavar="SPEC", help="such as pso or de:population_size=30")
    add("--loss", metavar="SPEC", help="such as f1; see `neuroopt list losses`")
    add("--hidden", dest="hidden_layer_sizes", type=layer_sizes, metavar="16,8", help="layer sizes")
    add("--activation", metavar="NAME", help="relu, tanh, logistic or identity")
    add("--alpha", type=float, metavar="X", help="the L2 penalty")
    add("--max-evals", type=int, metavar="N", help="evaluations for each fit")
    add("--max-time", type=float, metavar="SECONDS", help="time for all fits together")
    add("--early-stopping", action="store_true", default=None, help="stop on validation rows")
    add("--class-weight", choices=["balanced"], help="give every class the same total weight")
    add("--seed", dest="random_state", type=int, metavar="N", help="default: 0")
    add("--backend", metavar="NAME", help="the evaluator; see `neuroopt list backends`")
    add("--folds", type=int, metavar="N", help="folds to score by; 1 holds out a fifth once")
    add = parser.add_argument_group("selection").add_argument
    add("--select", metavar="WHAT", help="choose some of inputs,units,activation first")
    add("--select-optimizer", metavar="SPEC", help="the optimizer that chooses (default: ga)")
    add("--select-penalty", type=float, metavar="X", help="higher gives a smaller network")
    add("--select-evals", type=int, metavar="N", help="evaluations for each choice")
    add_format_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Print what was read at once, and the scores when they are known."""
    from neuroopt.core.files import check_output
    from neuroopt.data.loading import describe, load_dataset
    from neuroopt.models import summary
    from neuroopt.models.training import train

    check_output(args.out, inputs=[args.data])
    dataset = load_dataset(args.data, **table_options(args))
    print(*describe(dataset), sep="\n", file=sys.stderr if args.json else sys.stdout, flush=True)
    given = {name: vars(args)[name] for name in _SEARCH_OPTIONS if vars(args)[name] is not None}
    training = train(dataset, out=args.out, verbose=sys.stderr.isatty(), **given)
    if args.json:
        print(json.dumps(summary.as_data(training)))
    else:
        print("", *summary.as_text(training), "", f"Saved {args.out}.", sep="\n")
    return 0 if training.held_out else 130
