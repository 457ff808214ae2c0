"""An image set prepared for many runs: pixels are drawn once, and each trial picks its images."""

import hashlib
import time
from dataclasses import replace
from typing import Any

import numpy as np

import neuroopt
from neuroopt import Array, NeurooptError, Trial
from neuroopt_imaging.files.cases import Case
from neuroopt_imaging.segmentation import scores
from neuroopt_imaging.segmentation.features import Features
from neuroopt_imaging.segmentation.model import Segmenter
from neuroopt_imaging.segmentation.recipes import PRESETS
from neuroopt_imaging.segmentation.sampling import Scaling, draw, pixel_problem
from neuroopt_imaging.segmentation.scenes import Scene, survey

_THRESHOLD_IMAGES = 5


class StudySet:
    """Each image is standardised and sampled by itself, so none learns anything of another."""

    def __init__(self, cases: list[Case], preset: str, pixels: int, unlabelled: int | None) -> None:
        self.cases, self._unlabelled = cases, unlabelled
        subject = survey(cases, unlabelled, None).subject
        self._blank = Segmenter(subject, PRESETS[preset], (), 0.5, {})
        self._rows, digest = [], hashlib.sha256()
        for number in range(len(cases)):
            scene, truth = self._scene(number)
            for part in (scene.pixels, scene.pixel, scene.inside, truth, np.array(truth.shape)):
                digest.update(part.tobytes())
            features = Features(scene.pixels, scene.field, scene.pixel, self._blank.recipe)
            self._rows.append(
                draw(features, truth, scene.inside, pixels, np.random.default_rng(number))
            )
        self.content_hash = digest.hexdigest()

    def make(self, trial: Trial) -> tuple[Any, ...]:
        """`trial.training_size` counts images; the smaller sets of a run are inside its larger."""
        if trial.train is None or trial.test is None:
            raise NeurooptError("an image set needs a trial with training and test images.")
        if (trial.training_size or 0) > len(trial.train):
            raise NeurooptError(
                f"training_size is {trial.training_size}, but the split leaves {len(trial.train)} "
                "images to train on."
            )
        train, test = np.random.default_rng(trial.seed).permutation(trial.train), trial.test
        train = train[: trial.training_size]
        scaling = Scaling.fit(self._pixels(train)[0], components=32)
        problem = self._problem(train, scaling, trial)

        def score(genome: Array) -> dict[str, float]:
            model = replace(self._blank, passes=(scaling.folded(problem, genome),))
            # The sample favours rare classes, so the threshold is set on whole training images.
            seen = [
                (t, model.probabilities(s)) for s, t in map(self._scene, train[:_THRESHOLD_IMAGES])
            ]
            threshold, names = scores.best_threshold(seen), model.subject.classes.names
            seconds, each = 0.0, []
            for scene, truth in map(self._scene, test):
                began = time.perf_counter()
                probabilities = model.probabilities(scene)
                found = scores.decide(probabilities, threshold)
                seconds += time.perf_counter() - began
                each.append(scores.score(truth, found, probabilities, names))
            means = scores.mean_scores(each)
            return {f"test_{key}": means[key] for key in scores.METRICS} | {"test_seconds": seconds}

        if trial.validation is None:
            return problem, score
        return problem, score, self._problem(trial.validation, scaling, trial)

    def _problem(self, images: Array, scaling: Scaling, trial: Trial) -> neuroopt.NetworkProblem:
        X, y = self._pixels(images)
        return pixel_problem(scaling.apply(X), y, self._blank.subject.classes, **trial.network)

    def _pixels(self, images: Array) -> list[Array]:
        return [np.concatenate([self._rows[i][part] for i in images]) for part in (0, 1)]

    def _scene(self, number: int) -> tuple[Scene, Array]:
        scene = self._blank.subject.scene(self.cases[number], self._unlabelled)[0]
        assert scene.truth is not None
        return scene, scene.truth
