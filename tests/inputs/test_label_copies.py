"""A column that repeats the label is named, and an honest one is not."""

import numpy as np
import pandas as pd
import pytest
from helpers import gaussians, glvq, slow_after

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin import CurriculumWarning

ROWS, Y, _ = gaussians(400, gap=3, share=0.1)
X, RANDOM = (
    pd.DataFrame(ROWS, columns=list("abcd")),
    np.random.default_rng(1).random(400),
)
COPIES = {
    "a code": 7 - 4 * Y,
    "text": np.array(["stayed", "left"])[Y],
    "a finer code": np.array(["home", "work", "moved", "died"])[2 * Y + (RANDOM < 0.5)],
    "a few slips": Y ^ (np.arange(400) == np.argmin(Y)),
    "blank for one class": np.where(Y, "left", None),
}


@pytest.mark.parametrize("kind", slow_after(2, COPIES))
def test_a_copy_is_named_by_an_audit_and_by_any_fit(kind):
    table = X.assign(outcome=COPIES[kind])
    for entry in lvq.audit, glvq().with_curriculum("soft", encode=True).fit:
        with pytest.warns(CurriculumWarning, match=r"\['outcome'\] repeat the label"):
            entry(table, Y)


def test_columns_that_are_only_telling_are_not_named():
    table = X.assign(
        test=Y ^ (RANDOM < 0.08),
        rare_sign=Y & (RANDOM < 0.7),
        dose=ROWS[:, 1] + 20 * Y,
    )
    assert lvq.audit(table, Y).skilled  # A warning would be an error.
