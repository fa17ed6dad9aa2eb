"""A stand-in for the strategies' fits, which compile anew for each size of split."""

import numpy as np
import pytest
from helpers import slow
from sklearn.dummy import DummyClassifier

from lvq_curriculum_plugin.comparing import comparison, paired_fits


@pytest.fixture
def trained(plug):
    """The rows of every fit that begins."""
    seen = []
    plug(lvq_curriculum_fit_start=lambda X: seen.append(X))
    return seen


@pytest.fixture(params=["stand-in", slow("real")])
def any_fits(request, trained, monkeypatch):
    """For tests of splits and baselines, to which it is all one what is learned."""

    def stand_in(model, data, tried, trial, run):
        rows = trial.train_rows(run)
        trained.append(trial.X[rows].astype("float32"))
        dummy = DummyClassifier().fit(trial.X[rows], trial.y[rows])
        found = paired_fits.tested(dummy, trial, run, *trial.test_set(run))
        return found._replace(curve=np.zeros(1), is_paced=True)

    if request.param == "stand-in":
        monkeypatch.setattr(comparison, "tune_and_test", stand_in)
