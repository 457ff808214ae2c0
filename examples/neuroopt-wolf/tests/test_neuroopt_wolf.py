import numpy as np
import pytest
from neuroopt_wolf import GreyWolf, Hinge, spirals
from sklearn.metrics import hinge_loss

import neuroopt
from neuroopt import testing


def test_all_three_pass_the_conformance_checks():
    testing.check_optimizer(GreyWolf())
    testing.check_dataset(spirals)
    testing.check_loss(Hinge())


def test_the_published_rule_favours_the_centre():
    with pytest.raises(AssertionError, match="centre_bias"):
        testing.check_optimizer(GreyWolf(published=True))


def test_hinge_agrees_with_scikit_learn():
    y, outputs = np.array([0, 1, 1, 0]), np.array([-2.0, 0.5, -1.0, 0.2])
    targets = neuroopt.Targets(y, np.full(4, 0.25), np.array([0, 1]))
    assert Hinge().evaluate(outputs[None, None], targets) == pytest.approx(hinge_loss(y, outputs))
