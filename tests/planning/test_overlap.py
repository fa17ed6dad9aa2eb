"""``auto`` with a margin loss, on outcomes that are true but hard to predict."""

import numpy as np
import pandas as pd
import pytest
from helpers import gaussians, glvq
from prosemble.models import GMLVQ
from scipy.special import expit

LESS = "unlikely outcomes count less"


def defects(n, seed):
    """Skewed measures of size, and an outcome whose risk rises with it to 0.6."""
    rng = np.random.default_rng(seed)
    size = rng.normal(size=n)
    X = np.exp(size[:, None] + rng.normal(0, 0.5, (n, 6)))
    y = rng.random(n) < 0.6 * expit(1.5 * size - 1)
    return (X - np.exp(0.625)) / 3, y.astype(int)


@pytest.mark.parametrize("verified", [None, True])
@pytest.mark.parametrize("seed", range(2))
def test_the_model_is_as_accurate_as_the_commonest_class(seed, verified):
    (X, y), (X_test, y_test) = defects(3000, seed), defects(20_000, 9)
    clf = GMLVQ().with_curriculum().fit(X, y, verified=verified)
    assert clf.score(X_test, y_test) > np.mean(y_test == 0) - 0.01
    assert clf.recipe_["cut"].startswith("0 of")
    assert clf.recipe_["relabel"].startswith("0 of") and LESS in clf.recipe_["relabel"]


def test_weighted_classes_keep_every_row_in_full():
    X, y = defects(3000, 0)
    by_class = glvq(class_weight="balanced").with_curriculum().fit(X, y)
    by_row = glvq().with_curriculum().fit(X, y, sample_weight=1 + 3 * y)
    for clf in by_class, by_row:
        assert "and 0 count less" in clf.recipe_["relabel"]
        assert clf.predict(X)[y == 1].mean() > 0.4


def test_a_paused_fit_keeps_the_weights():
    X, y = defects(3000, 0)
    whole = glvq().with_curriculum().fit(X, y)
    resumed = glvq().with_curriculum().fit(X, y, stop_at=5).fit(X, y, resume=True)
    np.testing.assert_array_equal(resumed.prototypes_, whole.prototypes_)
    assert resumed.recipe_ == whole.recipe_ and LESS in whole.recipe_["relabel"]


@pytest.mark.parametrize(("share", "is_paced"), [(0.1, True), (0.5, False)])
def test_errors_that_checks_find_beside_a_rare_class_keep_the_pacing(share, is_paced):
    X, truth, _ = gaussians(1000, gap=6, share=share)
    y = truth ^ (np.arange(1000) == 0)
    clf = glvq().with_curriculum().fit(X, y, checked=pd.Series(truth[:200]))
    assert clf.recipe_["pacing"].startswith("left out") is not is_paced
