"""Lay out a finished raja_images.toml as the paper's tables 2 and 3, and draw its figure 5.

python examples/papers/raja_images.py STUDY_FOLDER
"""

import sys

from matplotlib.figure import Figure

import neuroopt

TABLES = {
    "test_seconds": "Table 2: seconds to segment the test images",
    "seconds": "Table 2: seconds to train",
    "test_accuracy": "Table 3: accuracy",
    "test_dice": "Dice, which unlike accuracy is 0 for finding nothing",
}

study = neuroopt.load_study(sys.argv[1])
runs = study.runs.astype({"training_size": int})
means = runs.pivot_table(list(TABLES), "optimizer", "training_size", sort=False)
for column, title in TABLES.items():
    print(title, means[column].to_string(float_format="{:.3f}".format), "", sep="\n")
print(f"Means of {runs['run'].nunique()} runs, less {len(study.failures)} that failed in all.")
print("The paper's images are not published: these figures are not comparable with its own.")

figure = Figure(figsize=(5, 3.5), layout="constrained")
means["seconds"].T.plot.bar(
    ax=figure.subplots(), rot=0, xlabel="Training images", ylabel="Seconds to train"
)
figure.savefig(study.folder / "figure5.png", dpi=150)
print(f"Figure 5: {study.folder / 'figure5.png'}")
