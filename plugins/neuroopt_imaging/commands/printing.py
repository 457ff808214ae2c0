"""`--json`, as `neuroopt train` has it."""

import json
import math
from collections.abc import Mapping
from typing import Any


def print_json(results: Mapping[str, Any]) -> None:
    """An undefined score, and the PSNR of an exact copy, are null."""
    print(json.dumps(_finite(results)))


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(inner) for key, inner in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
