"""A pickled comparison can do all that it could, and holds no unused column."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import glvq, mislabelled, slow
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lvq_curriculum_plugin as lvq

ROWS, Y, _ = mislabelled()
X = pd.DataFrame(ROWS, columns=list("abcd")).assign(
    note=[f"secret {i}" for i in range(90)]
)
PATIENTS = [f"secret patient {i // 3}" for i in range(90)]


@pytest.mark.filterwarnings("ignore:These columns are left out")
@pytest.mark.parametrize("way", [slow("encode"), "pipeline"])
def test_a_pickle_keeps_the_report_but_not_the_table(way, tmp_path):
    model = glvq().with_curriculum(encode=way == "encode")
    if way == "pipeline":
        scaler = make_column_transformer((StandardScaler(), list("abcd")))
        model = make_pipeline(scaler, model)
    result = lvq.compare(model, X, Y, groups=PATIENTS, seeds=2)
    stored = pickle.dumps(result)
    assert not any("secret".encode(code) in stored for code in ("utf-8", "utf-32-le"))

    opened = pickle.loads(pickle.dumps(pickle.loads(stored)))
    assert repr(opened) == repr(result)
    np.testing.assert_array_equal(
        opened.classifier.predict(X), result.classifier.predict(X)
    )
    opened.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "6 labels are in doubt" in page and "secret" not in page
