"""Segmentation beside scikit-image's features with a random forest, and a large volume's memory.

python -m benchmarks.segmentation [DATA_FOLDER] [--optimizers]

DATA_FOLDER holds chase/ and hippocampus/, each with train/ and test/. Without it: phantoms.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

import neuroopt_imaging as imaging
from benchmarks.timing import print_table
from neuroopt_imaging.files.cases import find_cases
from neuroopt_imaging.files.labels import label_values
from neuroopt_imaging.segmentation.scores import METRICS, mean_scores

ALONE = ["ga", "de", "pso", "aco", "adam:learning_rate=0.004"]
LARGE = (200, 512, 512)


def folders(part):
    return part / "images", part / "labels", part / "masks" if (part / "masks").is_dir() else None


def loaded(part):
    """Each image, with its label values and mask."""
    for case in find_cases(*folders(part)):
        image, labels, mask = case.read()
        yield image, label_values(labels), np.ones(image.shape, bool) if mask is None else mask


class Forest:
    """The forest of scikit-image's own example, on its default features plus position in 3D.

    Structures are a quarter of its rows, which scores better than their natural share.
    """

    def __init__(self, part, rows=200_000):
        rng, cases, X, y = np.random.default_rng(0), list(loaded(part)), [], []
        for image, truth, mask in cases:
            chances = np.where(truth[mask] > 0, 0.25 / np.mean(truth[mask] > 0), 0.75)
            drawn = rng.random(len(chances)) < chances * rows / len(cases) / chances.sum()
            X.append(self.features(image, mask)[drawn])
            y.append(truth[mask][drawn])
        self.forest = RandomForestClassifier(50, max_depth=10, n_jobs=-1, random_state=0)
        self.forest.fit(np.concatenate(X), np.concatenate(y))

    @staticmethod
    def features(image, mask):
        values = image.array.astype(np.float32)
        axis = -1 if len(image.pixels) > 1 else None
        found = multiscale_basic_features(
            (values - values.mean()) / values.std(), channel_axis=axis
        )
        rows = found.reshape(*image.shape, -1)[mask]
        return rows if image.ndim == 2 else np.c_[rows, np.argwhere(mask) / image.shape]

    def segment(self, image, mask):
        return self.forest.predict(self.features(image, mask))


def timed(function, *arguments, **keywords):
    began = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - began


def side_by_side(data):
    """Both sides segment each test image in turn, from pixels in memory to labels in memory."""
    training, our_training = timed(imaging.train_segmenter, *folders(data / "train"))
    forest, their_training = timed(Forest, data / "train")
    ours, theirs, seconds, megapixels = [], [], np.zeros(2), 0
    for case, (image, truth, mask) in zip(
        find_cases(*folders(data / "test")), loaded(data / "test"), strict=True
    ):
        given = None if case.mask is None else mask
        seconds[0] += timed(lambda i=image, m=given: training.model.segment(i, m).labels)[1]
        found, spent = timed(forest.segment, image, mask)
        seconds[1] += spent
        megapixels += truth.size / 1e6
        ours.append(training.model.segment(image, given, case.labels).scores())
        theirs.append(f1_score(truth[mask], found, labels=np.unique(truth)[1:], average="macro"))
    means, rates = mean_scores(ours), seconds / megapixels
    scores = [f"{means[metric]:.3f}" for metric in METRICS]
    speed = f"{rates[0]:.2f} ({rates[1] / rates[0]:.1f}x)"
    yield data.name, "neuroopt", *scores, f"{our_training:.0f}", speed
    yield (
        data.name,
        "forest",
        f"{np.mean(theirs):.3f}",
        *[""] * 4,
        f"{their_training:.0f}",
        f"{rates[1]:.2f}",
    )


def large_volume(scratch):
    """The whole command, in a process of its own."""
    volumes, labels = zip(*(imaging.angiogram(seed=seed) for seed in range(8)), strict=True)
    imaging.train_segmenter(volumes, labels, out=scratch / "model", pixels=50_000)
    part = imaging.angiogram((100, 128, 128), seed=100)[0]
    volume = np.tile(part, np.floor_divide(LARGE, part.shape))
    imaging.write_image(imaging.Image.from_array(volume), scratch / "large.nii")
    command = ["segment", "apply", "model", "--images", "large.nii", "--out", "large"]
    child = subprocess.Popen(
        [sys.executable, "-m", "neuroopt", *command], cwd=scratch, stdout=subprocess.DEVNULL
    )
    (_, status, usage), seconds = timed(os.wait4, child.pid, 0)
    assert status == 0
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    yield (
        "512 x 512 x 200",
        f"{seconds:.0f}",
        f"{seconds / volume.size * 1e6:.2f}",
        f"{gigabytes:.2f}",
    )


def alone(optimizer, sets):
    yield optimizer
    for data in sets:
        model = imaging.train_segmenter(*folders(data / "train"), optimizer=optimizer).model
        cases = find_cases(*folders(data / "test"))
        scores = mean_scores(model.segment(c.image, c.mask, c.labels).scores() for c in cases)
        yield f"{scores['dice']:.3f}"


def phantom_sets(scratch):
    for kind, shape in (("angiogram", (256, 256)), ("organs", (32, 32, 32))):
        for part, seed in (("train", 0), ("test", 100)):
            imaging.write_phantoms(scratch / kind / part, 8, kind, shape, seed)
        yield scratch / kind


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--optimizers", action="store_true", help="Dice of each optimizer alone")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        sets = (
            [args.data / "chase", args.data / "hippocampus"]
            if args.data
            else [*phantom_sets(scratch)]
        )
        if args.optimizers:
            header = ["test Dice", *(data.name for data in sets)]
            return print_table(header, (list(alone(optimizer, sets)) for optimizer in ALONE))
        image, labels = imaging.angiogram((32, 32))
        imaging.train_segmenter([image], [labels], pixels=500, max_evals=20)  # compiles
        header = ["data", "method", *METRICS, "training, s", "applying, s per megapixel"]
        print_table(header, (row for data in sets for row in side_by_side(data)))
        print_table(["volume", "seconds", "s per megavoxel", "peak GB"], large_volume(scratch))


if __name__ == "__main__":
    main()
