"""`--json`, as `neuroopt train` has it."""

import argparse
import json
import math
from collections.abc import Mapping
from typing import Any


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    """Declare the option."""
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")


def print_json(results: Mapping[str, Any]) -> None:
    """An undefined score, and the PSNR of an exact copy, are null."""
    print(json.dumps(_finite(results)))


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(inner) for key, inner in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
