"""Finding an algorithm among a library's hundreds."""

import difflib
from collections.abc import Mapping
from typing import Any

from neuroopt import NeurooptError


def look_up(library: str, name: str, known: Mapping[str, Any]) -> Any:
    """Answer an unknown name with those that contain or resemble it, as all would fill a page."""
    if name in known:
        return known[name]
    containing = sorted((other for other in known if name.lower() in other.lower()), key=len)
    nearest = dict.fromkeys([*containing[:8], *difflib.get_close_matches(name, list(known))])
    hint = f"Nearest: {', '.join(nearest)}." if nearest else f"It has {len(known)} others."
    raise NeurooptError(f"{library} has no algorithm {name!r}. {hint}")
