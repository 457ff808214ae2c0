"""Drawing training pixels, and turning a network trained on them into a pass."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import neuroopt
from neuroopt import Array
from neuroopt_imaging.files.labels import UNLABELLED, Classes, distinct
from neuroopt_imaging.segmentation.cascade import Pass, tiles
from neuroopt_imaging.segmentation.features import Features
from neuroopt_imaging.segmentation.recipes import Recipe
from neuroopt_imaging.segmentation.scenes import Scene

_RARE_SHARE = 0.2  # of the pixels drawn: shared among the classes, however small they are
_SIZE, _GAIN, _TILT = 0.15, 0.3, 0.15  # how far training images are varied


def varied_features(scene: Scene, recipe: Recipe, rng: np.random.Generator) -> Features:
    """The image as if it had another size and contrast, and were lit from another side."""
    size, gain = np.exp(rng.uniform(-1, 1, 2) * (_SIZE, _GAIN))
    pixels = scene.pixels
    # Shading that is removed needs no varying, and CT, whose scale goes below 0, has none.
    if not recipe.background and pixels.min() >= 0 and scene.image.rescale[1] >= 0:
        pixels = pixels.astype(np.float32)
        for places in np.ix_(*(np.linspace(-1, 1, n, dtype=np.float32) for n in pixels.shape[1:])):
            pixels *= 1 + rng.uniform(-_TILT, _TILT) * places
    return Features(pixels, scene.field, scene.pixel * size, recipe, gain)


def draw(
    features: Features, truth: Array, allowed: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Features `(n, features)` and classes of about `count` allowed pixels that have a label."""
    classes = np.where(allowed, truth, UNLABELLED).ravel()
    present = [position for position in distinct(classes) if position != UNLABELLED]
    total, chosen = np.count_nonzero(classes != UNLABELLED), np.zeros(len(classes), bool)
    for position in present:
        members = np.flatnonzero(classes == position)
        share = max(len(members) / float(total), _RARE_SHARE / (len(present) - 1 or 1))
        size = min(len(members), math.ceil(count * share))
        chosen[rng.choice(members, size, replace=False, shuffle=False)] = True
    rows = [features.at(tile, rng).T for tile in tiles(chosen)] or [features.at(np.arange(1)).T[:0]]
    return np.concatenate(rows), classes[chosen]


def pixel_problem(X: Array, y: Array, classes: Classes, **network: Any) -> neuroopt.NetworkProblem:
    """`y` holds class positions, but a loss such as `f1:positive=255` names a label."""
    positions = np.arange(len(classes.values))
    problem = neuroopt.NetworkProblem(X, y, task="classification", classes=positions, **network)
    problem.name_classes(classes.names)
    return problem


@dataclass(frozen=True, eq=False)
class Scaling:
    """What an optimizer's network sees is `(features - mean) @ mixing`."""

    mean: Array
    mixing: Array

    @classmethod
    def fit(cls, X: Array, components: int | None = None) -> "Scaling":
        """Standardise; with `components`, also keep that many uncorrelated mixtures."""
        few = X[:: len(X) // 50_000 + 1].astype(np.float64)
        mean, mixing = few.mean(axis=0), np.diag(1 / (few.std(axis=0) + 1e-3))
        if components:
            standard = (few - mean) @ mixing
            variances, directions = np.linalg.eigh(standard.T @ standard / len(few))
            mixing = mixing @ (directions / np.sqrt(variances + 0.05))[:, -components:]
        return cls(mean.astype(np.float32), mixing.astype(np.float32))

    def apply(self, X: Array) -> Array:
        """Scale rows of features."""
        scaled = X @ self.mixing
        scaled -= self.mean @ self.mixing
        return scaled

    def folded(self, problem: neuroopt.NetworkProblem, genome: Array) -> Pass:
        """The network with the scaling inside its first layer."""
        network, (coefs, intercepts) = problem.network, problem.unpack(genome)
        coefs[0] = self.mixing.astype(np.float64) @ coefs[0]
        intercepts[0] = intercepts[0] - self.mean @ coefs[0]
        whole = neuroopt.Network((len(self.mean), *network.sizes[1:]), network.activation)
        return Pass(whole, whole.pack(coefs, intercepts).astype(np.float32))
