"""A study as it was asked for, in a TOML file and in flags, with its grids spelled out."""

import itertools
import math
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neuroopt.core.errors import NeurooptError, check_count, suggest
from neuroopt.data.loading import is_file
from neuroopt.data.options import ColumnChoices, FileFormat
from neuroopt.registry import installed, specs
from neuroopt.study.settings import OPTIONS, Settings, overlay

FORMAT = 1
MAX_GRID = 10_000
DEFAULT_DATA = ("xor", "iris", "cancer", "heart")
DEFAULT_OPTIMIZERS = ("ga", "de", "pso", "aco")
GRADIENT_BASELINE = "lbfgs"
# The keywords of `load_dataset`.
FILE_OPTIONS = tuple(field.name for field in fields(ColumnChoices) + fields(FileFormat))
_STUDY_KEYS = ("data", "optimizers", "baselines", "seed", "timeout")
_SHARED_KEYS = (*OPTIONS, *FILE_OPTIONS, "training_sizes", "grid")
_FOLDER = "relative to"  # noted in each entry of a study file
_VARIABLE = re.compile(r"\{([A-Za-z_]\w*)\}")


class OptimizerEntry(NamedTuple):
    """One optimizer. `varied` holds those of its `options` that come from a grid."""

    source: Any
    name: str | None
    options: dict[str, Any]
    varied: dict[str, Any]


class DataEntry(NamedTuple):
    """One data set or problem. `file_options` are meant for all the files of the study."""

    source: Any
    name: str | None
    options: dict[str, Any]
    varied: dict[str, Any]
    file_options: dict[str, Any]
    settings: Settings


@dataclass(frozen=True)
class Specification:
    """Checked for form. Names are looked up, and data is read, when the study is planned."""

    data: list[DataEntry]
    optimizers: list[OptimizerEntry]
    baselines: list[OptimizerEntry]
    seed: int
    timeout: float | None


def specify(
    file: str | os.PathLike[str] | None, given: Mapping[str, Any], variables: Mapping[str, Any]
) -> Specification:
    """Combine a study file with `given`, whose keys override the file's wherever it sets them."""
    if variables and file is None:
        raise NeurooptError("variables fill the gaps in a study file, and none was given.")
    written = {} if file is None else _read(Path(file).expanduser(), variables)
    given = {key: value for key, value in given.items() if value is not None}
    for key in (*written, *given):
        if key not in (known := (*_STUDY_KEYS, *_SHARED_KEYS)):
            raise NeurooptError(f"a study has no setting {key!r}. {suggest(key, known)}")
    study = written | given
    shared, overrides = (
        _with_grid({key: value for key, value in layer.items() if key in _SHARED_KEYS})
        for layer in (written, given)
    )
    timeout = study.get("timeout")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < 1e9):
        raise NeurooptError(f"timeout must be a number of seconds above 0, got {timeout!r}.")
    data = _entries(study.get("data", DEFAULT_DATA), "source")
    specification = Specification(
        data=[each for entry in data for each in _data(entry, shared, overrides)],
        optimizers=_optimizers(study.get("optimizers", DEFAULT_OPTIMIZERS)),
        baselines=_optimizers(_baselines(study.get("baselines", True))),
        seed=check_count("seed", study.get("seed", 0), minimum=0),
        timeout=timeout,
    )
    if not (specification.data and specification.optimizers):
        raise NeurooptError("a study needs at least one data set and one optimizer.")
    return specification


def anchored(source: Any, folder: Path) -> Any:
    """`source`, with each file that it names taken relative to `folder`."""
    if isinstance(source, os.PathLike):
        return str(folder / Path(source).expanduser())
    if not isinstance(source, str):
        return source
    if ".py:" in source:
        stages = [stage.partition(".py:") for stage in specs.split_chain(source)]
        return "+".join(
            f"{folder / Path(path).expanduser()}{mark}{rest}" if mark else path
            for path, mark, rest in stages
        )
    # A colon after a name begins options, which may hold dots and slashes of their own.
    if re.match(r"[\w.-]{2,}:", source) or not (is_file(source) or (folder / source).is_file()):
        return source
    return str(folder / Path(source).expanduser())


def _read(path: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    try:
        study = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        hint = "" if path.suffix == ".toml" else " A data file goes after --data."
        raise NeurooptError(f"{path} is not a TOML study file in UTF-8: {error}.{hint}") from None
    if not study:
        raise NeurooptError(f"{path} is empty: a study file lists data and optimizers.")
    if check_count("format", study.pop("format", FORMAT)) > FORMAT:
        raise NeurooptError(f"{path} is written for a later neuroopt. Upgrade neuroopt.")
    declared = _table(study.pop("variables", {}), "variables")
    for name in overrides.keys() - declared.keys():
        raise NeurooptError(f"{path} has no variable {name!r}. {suggest(name, declared)}")
    folder = path.resolve().parent
    values = {"here": folder, **declared, **overrides}
    # A path typed on the command line is relative to where it was typed.
    typed = tuple(f"{{{name}}}" for name in overrides)
    for key, main in (("data", "source"), ("optimizers", "optimizer"), ("baselines", "optimizer")):
        if key in study and not isinstance(study[key], bool):
            study[key] = _entries(study[key], main)
            for entry in study[key]:
                entry[_FOLDER] = Path() if str(entry[main]).startswith(typed) else folder
    return _filled(study, values)


def _filled(item: Any, values: Mapping[str, Any]) -> Any:
    """Replace each {variable}. Other braces are the user's own text."""
    if isinstance(item, dict):
        return {key: _filled(value, values) for key, value in item.items()}
    if isinstance(item, list):
        return [_filled(value, values) for value in item]
    if isinstance(item, str):
        return _VARIABLE.sub(lambda found: str(values.get(found[1], found[0])), item)
    return item


def _baselines(chosen: Any) -> Any:
    if not isinstance(chosen, bool):
        return chosen
    known = {entry.name for entry in installed().of_kind("optimizer")}
    return [name for name in ("random", GRADIENT_BASELINE) if chosen and name in known]


def _entries(listed: Any, main: str) -> list[dict[str, Any]]:
    """Each member as a table with the key `main`."""
    entries = []
    for member in listed if isinstance(listed, list | tuple) else [listed]:
        entry = dict(member) if isinstance(member, Mapping) else {main: member}
        if main not in entry:
            raise NeurooptError(f"the entry {entry} needs the key {main!r}.")
        entries.append(entry)
    return entries


def _parts(entry: dict[str, Any], main: str) -> tuple[Any, str | None, dict[str, Any]]:
    """Take an entry's source, name and `options` table out of it."""
    source, name = entry.pop(main), entry.pop("name", None)
    if _FOLDER in entry:
        typed, source = source, anchored(source, entry.pop(_FOLDER))
        name = name or (typed if ".py:" in str(typed) else None)
    return source, None if name is None else str(name), _table(entry.pop("options", {}), "options")


def _optimizers(listed: Any) -> list[OptimizerEntry]:
    optimizers = []
    for entry in _entries(listed, "optimizer"):
        source, name, options = _parts(entry, "optimizer")
        grid = _table(entry.pop("grid", {}), "grid")
        for point in _points(grid):
            optimizers.append(OptimizerEntry(source, name, entry | options | point, point))
    return optimizers


class _Axis(list[Any]):
    """The values that a grid gives one key."""


def _with_grid(layer: dict[str, Any]) -> dict[str, Any]:
    """Move the grid, and the shorthands for grids, in among the other keys."""
    layer = {
        key: np.asarray(value).tolist() if isinstance(value, range | np.ndarray) else value
        for key, value in layer.items()
    }
    grid = _table(layer.pop("grid", {}), "grid")
    if "training_sizes" in layer:
        sizes = layer.pop("training_sizes")
        grid["training_size"] = sizes if isinstance(sizes, list | tuple) else [sizes]
    hidden = layer.get("hidden")
    if isinstance(hidden, list | tuple) and any(isinstance(h, list | tuple | str) for h in hidden):
        layer["hidden"] = _Axis(hidden) if len(hidden) > 1 else hidden[0]
    return layer | {key: _Axis(_values(key, values)) for key, values in grid.items()}


def _data(
    entry: dict[str, Any], shared: dict[str, Any], overrides: dict[str, Any]
) -> Iterator[DataEntry]:
    source, name, options = _parts(entry, "source")
    own = _with_grid(entry)
    merged = overlay(overlay(overlay({}, shared), own), overrides)
    for point in _points({key: axis for key, axis in merged.items() if isinstance(axis, _Axis)}):
        values = merged | point
        checked = {k: OPTIONS[k].check(values.pop(k), "study") for k in OPTIONS if k in values}
        for_files = {k: values.pop(k) for k in FILE_OPTIONS if k in values and k not in own}
        varied = {key: checked.get(key, value) for key, value in point.items()}
        yield DataEntry(source, name, values | options, varied, for_files, Settings(**checked))


def _points(grid: Mapping[str, Any]) -> list[dict[str, Any]]:
    axes = [_values(key, values) for key, values in grid.items()]
    if (size := math.prod(map(len, axes))) > MAX_GRID:
        raise NeurooptError(f"a grid of {size:,} points is past the limit of {MAX_GRID:,}.")
    return [dict(zip(grid, point, strict=True)) for point in itertools.product(*axes)]


def _values(key: str, values: Any) -> list[Any]:
    if not isinstance(values, list | tuple | range | np.ndarray) or not len(values):
        raise NeurooptError(f"a grid needs a list of values for {key}, got {values!r}.")
    return list(values)


def _table(value: Any, key: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise NeurooptError(f"{key} must be a table of names and values, got {value!r}.")
    return dict(value)
