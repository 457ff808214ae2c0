"""scikit-learn's `optimizer__population_size` for things that are dataclasses or specs."""

from typing import Any

from neuroopt.core.chain import Chain
from neuroopt.core.errors import NeurooptError
from neuroopt.registry import options_of, resolve

_STAGES = ("first", "second")


def get_options(kind: str, spec: Any) -> dict[str, Any]:
    """All options by name, a chain's as `first__NAME`. A faulty spec has none: `fit` reports it."""
    try:
        item = resolve(kind, spec)
    except NeurooptError:
        return {}
    options = {name: getattr(item, name) for name in options_of(item)}
    for stage in _STAGES if isinstance(item, Chain) else ():
        options |= {f"{stage}__{k}": v for k, v in get_options(kind, options[stage]).items()}
    return options


def set_options(kind: str, spec: Any, options: dict[str, Any]) -> Any:
    """A new object with these options, which `clone` and `pickle` then carry like any value."""
    own = {key: value for key, value in options.items() if key.partition("__")[0] not in _STAGES}
    item = resolve(kind, spec, **own, **{key: options[key] for key in _STAGES if key in options})
    for stage in _STAGES:
        if inner := below(stage, options):
            changed = set_options(kind, getattr(item, stage, item), inner)
            item = resolve(kind, item, **{stage: changed})
    return item


def below(owner: str, params: dict[str, Any]) -> dict[str, Any]:
    """The parameters named `owner__NAME`, by NAME."""
    prefix = f"{owner}__"
    return {k.removeprefix(prefix): value for k, value in params.items() if k.startswith(prefix)}
