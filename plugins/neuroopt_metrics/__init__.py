"""The metrics that models are judged by, as losses to train them on."""

import neuroopt
from neuroopt_metrics.confusion import F1, MCC, Accuracy, BalancedAccuracy, Cost
from neuroopt_metrics.ranking import RocAuc, Sensitivity
from neuroopt_metrics.regression import AbsoluteError


@neuroopt.hookimpl
def neuroopt_losses() -> dict[str, type]:
    return {
        "accuracy": Accuracy,
        "balanced_accuracy": BalancedAccuracy,
        "f1": F1,
        "mcc": MCC,
        "cost": Cost,
        "roc_auc": RocAuc,
        "sensitivity": Sensitivity,
        "mae": AbsoluteError,
    }
