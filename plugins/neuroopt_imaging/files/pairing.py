"""Which label or mask file belongs to which image, going by their names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeAlias

from neuroopt import NeurooptError
from neuroopt_imaging.files.sources import Source

Words: TypeAlias = tuple[str, ...]

_ROLES = (
    "images?|img|im|volume|vol|scan|labels?|lbl|lab|masks?|fov|roi|segmentations?|seg|gt|"
    "groundtruth|ground|truth|annotations?|anno|training|train|test"
)
_ROLE = re.compile(rf"{_ROLES}|manual\d?|\d(st|nd|rd|th)ho")
_GLUED_ROLE = re.compile(rf"^({_ROLES})(?=\d)|(?<=\d)({_ROLES})$")
_SIDES = {"l", "r", "left", "right", "od", "os"}
_PARTS = {"train": 0, "training": 0, "test": 1}


def pair(
    images: Sequence[Source], partners: Sequence[Source], role: str, spare: bool
) -> list[Source]:
    """The partner of each image. `spare` allows partners that no image claims.

    Names match if they are equal; or equal without words such as "image", "mask" and "1stHO"; or
    equal without the words that every name in their own folder has.
    """
    rules: list[Callable[[Sequence[Source]], list[Words]]] = [_whole, _without_roles, _distinctive]
    candidates: list[list[Source]] = [[] for _ in images]
    for rule in rules:
        by_key = defaultdict(list)
        for key, partner in zip(rule(partners), partners, strict=True):
            by_key[key].append(partner)
        keys = rule(images)
        candidates = [
            old or [each for each in by_key[key] if key and not _contradict(image, each)]
            for image, old, key in zip(images, candidates, keys, strict=True)
        ]
    if len(images) == len(partners) == 1 and _compatible(images[0], partners[0]):
        candidates = [list(partners)]

    owners: dict[Source, Source] = {}
    for image, found in zip(images, candidates, strict=True):
        if not found:
            raise NeurooptError(f"{image.path} has no {role} in {partners[0].path.parent}.")
        if len(found) > 1:
            names = " and ".join(str(source.path) for source in found[:3])
            raise NeurooptError(f"{image.path} has more than one {role}: {names}. Keep one.")
        if found[0].files[0].samefile(image.files[0]):
            raise NeurooptError(f"{image.path} is its own {role}: keep them in separate folders.")
        if (other := owners.setdefault(found[0], image)) is not image:
            raise NeurooptError(
                f"{found[0].path} is the {role} of both {other.path} and {image.path}."
            )
    for partner in () if spare else partners:
        if partner not in owners:
            raise NeurooptError(f"the {role} {partner.path} has no image.")
    return list(owners)


def _whole(sources: Sequence[Source]) -> list[Words]:
    return [(unicodedata.normalize("NFC", source.stem).casefold(),) for source in sources]


def _without_roles(sources: Sequence[Source]) -> list[Words]:
    keys = []
    for (name,) in _whole(sources):
        words = [word for word in re.findall(r"[^\W_]+", name) if not _ROLE.fullmatch(word)]
        keys.append(tuple(re.sub(r"(?<!\d)0+(?=\d)", "", _GLUED_ROLE.sub("", w)) for w in words))
    return keys


def _distinctive(sources: Sequence[Source]) -> list[Words]:
    """Without the words at either end that all names share, such as nnU-Net's _0000."""
    keys = _without_roles(sources)
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(keys) and len(shared := {key[end] for key in keys}) == 1:
            # A number may be the patient's: only a modality or channel is safe to drop.
            if shared & _SIDES or not re.fullmatch(r"\D.*|0" if end else r"\D+", min(shared)):
                break
            keys = [key[rest] for key in keys]
    return keys


def _contradict(image: Source, partner: Source) -> bool:
    """Whether words that the rules drop tell them apart: visit1 and visit2, train and test."""
    first, second = map(_counters, _whole([image, partner]))
    return any(first[word].isdisjoint(second[word]) for word in first.keys() & second.keys())


def _counters(name: Words) -> dict[str, set[int]]:
    """The numbers that follow each word. The part of a data set counts as one."""
    found = defaultdict(set)
    for word, number in re.findall(r"([^\W\d_]+)(\d*)", name[0]):
        if number:
            found[word].add(int(number))
        if word in _PARTS:
            found[""].add(_PARTS[word])
    return found


def _compatible(image: Source, partner: Source) -> bool:
    """Two lone files belong together unless a number or a side says otherwise."""
    first, second = (
        {word for word in key if word in _SIDES or re.search(r"\d", word)}
        for key in _without_roles([image, partner])
    )
    return first <= second or second <= first
