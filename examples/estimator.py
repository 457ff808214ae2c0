"""Search an optimizer's options with scikit-learn, and plot the best model's loss curve."""

from sklearn.datasets import load_breast_cancer
from sklearn.metrics import classification_report
from sklearn.model_selection import GridSearchCV, train_test_split

from neuroopt import NeuroClassifier

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

model = NeuroClassifier(class_weight="balanced", random_state=0)
grid = [
    {"optimizer": ["es"], "optimizer__sigma": [0.05, 0.3]},
    {"optimizer": ["pso"], "optimizer__population_size": [20, 50], "max_evals": [5_000]},
]
search = GridSearchCV(model, grid, scoring="balanced_accuracy", cv=3).fit(X_train, y_train)

print(search.best_params_)
print(classification_report(y_test, search.predict(X_test), target_names=["malignant", "benign"]))
search.best_estimator_.plot_loss_curve().figure.savefig("loss_curve.png")
