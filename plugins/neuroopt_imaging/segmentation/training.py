"""Training a cascade. Images are read anew for each pass, so only one is in memory at a time."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import neuroopt
from neuroopt import Array, NeurooptError, Optimizer, check_count
from neuroopt_imaging.files.cases import Case, Images, find_cases
from neuroopt_imaging.files.labels import Classes, parse_value
from neuroopt_imaging.files.sources import PathLike, check_not_an_image_name
from neuroopt_imaging.segmentation import plans, scores
from neuroopt_imaging.segmentation.cascade import run_passes
from neuroopt_imaging.segmentation.model import Segmenter
from neuroopt_imaging.segmentation.model_file import save_segmenter
from neuroopt_imaging.segmentation.progress import Reporter
from neuroopt_imaging.segmentation.recipes import PRESETS
from neuroopt_imaging.segmentation.sampling import Scaling, draw, pixel_problem, varied_features
from neuroopt_imaging.segmentation.scenes import Scene, Survey, survey

# A small set is seen several times in a pass, varied, up to this many images or pixels.
_VIEWS, _VIEWED_PIXELS = 28, 26_000_000
_PENALTY = 1e-4  # per row
_FEWEST_PER_CLASS = 0.02  # of a later pass's rows; with fewer it has nothing to tell apart


@dataclass(frozen=True)
class Training:
    """A model, and its scores on each image that was held out to choose the threshold."""

    model: Segmenter
    validation: dict[str, dict[str, float]]


def train_segmenter(
    images: Images,
    labels: Images,
    masks: Images | None = None,
    *,
    out: PathLike | None = None,
    preset: str | None = None,
    optimizer: str | Optimizer = plans.DEFAULT_OPTIMIZER,
    loss: Any = "log_loss",
    passes: int | None = None,
    hidden_layer_sizes: Sequence[int] | None = None,
    max_evals: int | None = None,
    pixels: int | None = None,
    validation_fraction: float = plans.DEFAULT_VALIDATION_FRACTION,
    unlabelled: int | str | None = None,
    background: int | str | None = None,
    seed: int = 0,
    verbose: bool = False,
) -> Training:
    """Train on folders, which are paired by name, or on lists of paths, arrays or `Image`s.

    Settings left at None suit the labels and the optimizer. `loss` is for the last pass: the
    earlier ones hand on probabilities, so they use log_loss.
    """
    search, last_loss = neuroopt.resolve("optimizer", optimizer), neuroopt.resolve("loss", loss)
    plan = _checked_plan(search, hidden_layer_sizes, pixels)
    passes = None if passes is None else check_count("passes", passes, 1, plans.MAX_PASSES)
    max_evals = None if max_evals is None else check_count("max_evals", max_evals)
    seed = check_count("seed", seed, 0)
    if preset not in (None, *PRESETS):
        raise NeurooptError(f"unknown preset {preset!r}. {neuroopt.suggest(str(preset), PRESETS)}")
    if not 0 <= validation_fraction < 1:
        raise NeurooptError(
            f"validation_fraction must be from 0 to below 1, got {validation_fraction}."
        )
    ignored, cases = parse_value(unlabelled), find_cases(images, labels, masks)
    if out is not None:
        neuroopt.check_output(out, [file for case in cases for file in case.files])
        check_not_an_image_name(out)

    report, rng = Reporter(verbose), np.random.default_rng(seed)
    found = survey(report.each("Reading the images", cases), ignored, parse_value(background))
    _try_loss(last_loss, search, found.subject.classes)
    preset = preset or ("organs" if found.same_place else "vessels")
    held_out = _held_out(found.counts, validation_fraction, rng)
    report.say(_description(found, preset, len(held_out)))
    settings = {"preset": preset, "optimizer": neuroopt.label("optimizer", search), "seed": seed}
    settings |= {"loss": neuroopt.label("loss", last_loss), "unlabelled": ignored}
    blank = Segmenter(found.subject, PRESETS[preset], (), 0.5, settings)
    trainer = _Trainer(blank, plan, search, max_evals, rng, report)
    training_cases = [case for number, case in enumerate(cases) if number not in held_out]
    trainer.grow(training_cases, passes or (plan.passes if blank.recipe.scales else 1), last_loss)
    training = trainer.finish([cases[number] for number in held_out], training_cases)
    if out is not None:
        save_segmenter(training.model, out)
    return training


@dataclass
class _Trainer:
    """Adds one pass after another to `model`."""

    model: Segmenter
    plan: plans.Plan
    optimizer: Optimizer
    max_evals: int | None
    rng: np.random.Generator
    report: Reporter

    def grow(self, cases: list[Case], n_passes: int, last_loss: neuroopt.Loss) -> None:
        """Train passes until there are `n_passes`, or the labels leave another nothing to learn."""
        while (number := len(self.model.passes) + 1) <= n_passes:
            title = f"Pass {number} of {n_passes}"
            X, y = self.rows(cases, title)
            if number == 1 or min(np.sum(y == 0), np.sum(y > 0)) > _FEWEST_PER_CLASS * len(y):
                self.fit(X, y, last_loss if number == n_passes else "log_loss", title)
                continue
            self.report.say(f"{title}: left out, as too few labelled pixels are in doubt")
            n_passes = number - 1
            if not isinstance(last_loss, neuroopt.LogLoss):  # the pass before is the last after all
                self.model = replace(self.model, passes=self.model.passes[:-1])

    def rows(self, cases: list[Case], title: str) -> tuple[Array, Array]:
        """Pixels that the passes so far leave in doubt, in images of varied size and contrast."""
        model, drawn = self.model, []
        for scene, truth in self._scenes(cases, f"{title}: drawing pixels"):
            wanted = min(_VIEWS, self.plan.pixels / 1000, _VIEWED_PIXELS / truth.size)
            views = math.ceil(wanted / len(cases))
            count = math.ceil(self.plan.pixels / (len(cases) * views))
            for _ in range(views):
                features = varied_features(scene, model.recipe, self.rng)
                found, in_doubt = run_passes(features, model.passes, scene.inside, self._n_classes)
                if model.passes:
                    features.remember(found)
                drawn.append(draw(features, truth, in_doubt, count, self.rng))
        X, y = map(np.concatenate, zip(*drawn, strict=True))
        return X, y

    def fit(self, X: Array, y: Array, loss: Any, title: str) -> None:
        """Train the next pass."""
        plan, scaling = self.plan, Scaling.fit(X, self.plan.components)
        hidden = plan.hidden if self.model.passes else plan.first_hidden
        network = {"hidden_layer_sizes": hidden, "activation": "relu", "alpha": _PENALTY * len(y)}
        classes = self.model.subject.classes
        problem = pixel_problem(scaling.apply(X), y, classes, loss=loss, **network)
        budget = self.max_evals or max(20, min(plan.most_evals, plan.row_budget // len(y)))
        with self.report.bar(f"{title}: training on {len(y):,} pixels") as show:
            result = neuroopt.minimize(
                problem,
                self.optimizer,
                budget,
                seed=self.rng,
                callback=lambda now: show(now.fraction),
            )
        passes = (*self.model.passes, scaling.folded(problem, result.x))
        self.model = replace(self.model, passes=passes)

    def finish(self, held_out: list[Case], training: list[Case]) -> Training:
        """Choose the threshold, on training images only if none was held out."""
        scenes = self._scenes(held_out or training, "Choosing the threshold")
        threshold = scores.best_threshold(
            (truth, self.model.probabilities(s)) for s, truth in scenes
        )
        model = replace(self.model, threshold=threshold)
        results = {c.name: model.segment(c.image, c.mask, c.labels).scores() for c in held_out}
        return Training(model, results)

    @property
    def _n_classes(self) -> int:
        return len(self.model.subject.classes.values)

    def _scenes(self, cases: list[Case], title: str) -> Iterator[tuple[Scene, Array]]:
        for case in self.report.each(title, cases):
            scene = self.model.subject.scene(case, self.model.settings["unlabelled"])[0]
            assert scene.truth is not None
            yield scene, scene.truth


def _checked_plan(
    optimizer: Optimizer, hidden: Sequence[int] | None, pixels: int | None
) -> plans.Plan:
    plan = plans.plan_for(optimizer)
    if pixels is not None:
        plan = replace(plan, pixels=check_count("pixels", pixels, 2, plans.MAX_PIXELS))
    if hidden is not None:
        listed = np.atleast_1d(hidden).tolist()
        sizes = tuple(check_count("each hidden layer", n, 1, plans.MAX_UNITS) for n in listed)
        plan = replace(plan, first_hidden=sizes, hidden=sizes)
    return plan


def _try_loss(loss: neuroopt.Loss, optimizer: Optimizer, classes: Classes) -> None:
    """Only the last pass uses it, and a refusal must not wait until the others are trained."""
    y = np.arange(len(classes.values))
    problem = pixel_problem(y[:, None], y, classes, loss=loss)
    problem.evaluate(np.zeros((1, problem.space.dimension)))
    if neuroopt.needs_gradient(optimizer) and not problem.has_gradient:
        raise NeurooptError(
            f"{neuroopt.label('optimizer', optimizer)} needs gradients, and the loss "
            f"{neuroopt.label('loss', loss)} has none. Use log_loss or dice, or a population "
            "optimizer such as ga."
        )


def _held_out(counts: list[Counter[int]], fraction: float, rng: np.random.Generator) -> list[int]:
    """Whole images, and never the last that has some class."""
    wanted = max(1, round(fraction * len(counts))) if fraction and len(counts) > 2 else 0
    remaining, chosen = Counter(value for found in counts for value in +found), list[int]()
    for number in rng.permutation(len(counts)).tolist():
        values = list(+counts[number])
        if len(chosen) < wanted and values and all(remaining[value] > 1 for value in values):
            remaining.subtract(values)
            chosen.append(number)
    return sorted(chosen)


def _description(found: Survey, preset: str, n_held_out: int) -> str:
    totals, classes = sum(found.counts, Counter[int]()), found.subject.classes
    shares = [
        f"{n} ({totals[v] / totals.total():.1%})"
        for v, n in zip(classes.values, classes.names, strict=True)
    ]
    return (
        f"Background {shares[0]}; to find: {', '.join(shares[1:])}. Preset {preset}. "
        f"Images: {len(found.counts) - n_held_out} to train on, {n_held_out} held out."
    )
