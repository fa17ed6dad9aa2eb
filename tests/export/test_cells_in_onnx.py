"""An ONNX graph reads a cell as ``predict`` does, or else gives its row no class."""

import locale
import shutil
import subprocess

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from helpers import glvq, slow_but_for

from lvq_curriculum_plugin.encoding.encoder import Encoder
from lvq_curriculum_plugin.export.onnx_columns import add_columns
from lvq_curriculum_plugin.export.onnx_graph import Graph

RNG = np.random.default_rng(0)
AMOUNTS = RNG.uniform(-900, 4000, 60).round(2).tolist()
MOMENTS = pd.Timestamp("1999-01-01") + pd.to_timedelta(
    RNG.integers(26 * 525_600, size=60), "min"
)
GERMAN = str.maketrans(",.", ".,")
DATE_FORMS = [
    *[
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%Y/%m/%d",
        "%d-%b-%Y",
        "%d%b%Y",
        "%Y-%m",
    ],
    "%b %Y",
    "%B %d, %Y",
    "%d/%m/%Y %H:%M",
    "%m/%d/%Y %I:%M:%S %p",
    "%H:%M",
    "%I:%M %p",
    "%H:%M:%S.25",
]
COLUMNS = {
    "comma": [f"{v:,.2f}".translate(GERMAN) for v in AMOUNTS],
    "dollars": [f"{'-' * (v < 0)}${abs(v):,.2f}" for v in AMOUNTS],
    "euros": [f"{v:,.2f} €".translate(GERMAN).replace(".", "\u00a0") for v in AMOUNTS],
    "ledger": [f"(${-v:,.2f})" if v < 0 else f"${v:,.2f}" for v in AMOUNTS],
    "trailing": [f"{abs(v):,.2f}{'-' * (v < 0)}".translate(GERMAN) for v in AMOUNTS],
    "millions": [f"${abs(v)} million" for v in AMOUNTS],
    "unit": [f"{v} kg/m2" for v in AMOUNTS],
    "years": ["< 1 year", "1 year", "20+ years", *(f"{v} years" for v in range(2, 20))],
    "limits": ["<0", ">3000", "≤ 0.5", *(f"{v}" for v in AMOUNTS)],
    "codes": ["003", "12", "2.50", "x y", " padded ", "True", "None", "\u00fc"] * 3,
    "declared": pd.Categorical(["NA", "EU", "7"] * 3, ["7", "NA", "no", "EU"], True),
} | {form: list(MOMENTS.strftime(form)) for form in DATE_FORMS}
ODD = [
    *(
        "0000-00-00",
        "2023-02-29",
        "2024-02-29",
        "2100-02-29",
        "2024-13-01",
        "31/04/2020",
    ),
    *("01-06-2023", "01/02/55", "2024-03-01T14:30:00", "2024-03-01 00:00:00", "1e5"),
    *("9999-12-31 00:00:00.0000000", "1500-01-01", "2024-03-01 14:30:00.123456789"),
    *("(5)", "(-5)", "5-", "(5)-", "$(5)", "(5) €", "5- €", "5 €-", "(<5)", "(1,234)"),
    *("2024-03-01 14:30:00+02:00", "9999-12-31", "24:00", "0:30 am", "1,234", "1.234"),
    *(
        "unknown",
        "3",
        "3.0",
        "+12",
        "2.5",
        "tRUE",
        "7.0",
        "no",
        "\tEU",
        "x  y",
        "u\u0308",
        "1e-05",
    ),
    *(
        "5 lb",
        "1" * 40,
        "--5",
        "$-5",
        "<5+",
        "03 OCT 2020",
        "3 Foo 2020",
        "None",
        "NA",
    ),
]


def features_in_onnx(encoder, texts):
    graph = Graph("encoder", None, len(encoder.features))
    add_columns(graph, encoder)
    (rows,) = graph.trace(lambda X: X)
    graph.output("rows", rows, "f4", len(encoder.features))
    session = onnxruntime.InferenceSession(graph.model(20, {}).SerializeToString())
    return session.run(None, {"a": np.array(texts, object)})[0]


def mistyped(texts, count):
    """Return some of the texts with a character added, dropped or replaced."""
    rng, found = np.random.default_rng(0), []
    for text in rng.choice(texts, count):
        at, character = (
            rng.integers(len(text) + 1),
            rng.choice([*"0139 .,-+/:<$sT()", ""]),
        )
        found.append(f"{text[:at]}{character}{text[at + rng.integers(2) :]}")
    return found


QUICK = "euros ledger years limits codes declared %m/%d/%y %d%b%Y %H:%M"


@pytest.mark.parametrize("name", slow_but_for(COLUMNS, QUICK))
def test_text_is_read_alike_or_not_at_all(name):
    cells = COLUMNS[name]
    X = pd.DataFrame({"a": cells})
    encoder = Encoder.fit(X.reindex(range(len(X) + 1)))  # With a blank.
    sound = [*cells, *(f"  {cell} " for cell in cells), "", " ? ", "nan", "NaT", "None"]
    texts = sound + ODD + mistyped(list(cells), 1000)
    found = features_in_onnx(encoder, texts)
    expected = encoder.transform(pd.DataFrame({"a": texts}), quiet=True)
    is_read = ~np.isnan(found).any(axis=1)
    assert is_read[: len(sound)].all()
    is_same = np.isclose(found, expected, atol=1e-5).all(axis=1)
    assert np.array(texts)[is_read & ~is_same].tolist() == []
    assert features_in_onnx(encoder, []).shape == (0, len(encoder.features))


@pytest.fixture(scope="module")
def german_locale(tmp_path_factory):
    made = tmp_path_factory.mktemp("locales") / "de_DE"
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", made]
    if not shutil.which("localedef") or subprocess.run(command).returncode:
        pytest.skip("This machine cannot build a German locale.")
    return made


@pytest.mark.parametrize("name", ["comma", "codes", "%H:%M:%S.25"])
def test_the_runtimes_locale_changes_nothing(name, german_locale, monkeypatch):
    texts = [*COLUMNS[name], *["2.5", "1.2e+01", "250e-02"] * (name == "codes")]
    encoder = Encoder.fit(pd.DataFrame({"a": COLUMNS[name]}))
    expected = encoder.transform(pd.DataFrame({"a": texts}))
    before = locale.setlocale(locale.LC_NUMERIC)
    monkeypatch.setenv("LOCPATH", str(german_locale.parent))
    locale.setlocale(locale.LC_NUMERIC, german_locale.name)
    try:
        found = features_in_onnx(encoder, texts)
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
    np.testing.assert_allclose(found, expected, atol=2e-6)


@pytest.mark.filterwarnings("ignore:The column")
def test_a_whole_model_agrees_and_gives_no_class_for_what_it_cannot_read():
    X = pd.DataFrame({"size": AMOUNTS, "at": MOMENTS, "day": COLUMNS["%d/%m/%Y"]})
    clf = (
        glvq().with_curriculum(encode=True, objective="host").fit(X, MOMENTS.hour // 12)
    )
    X.loc[:2, "size"] = [1e9, -1e9, np.nan]
    feed = {
        "size": X["size"].to_numpy(copy=True),
        "at": np.array([moment.timestamp() for moment in MOMENTS]),
        "day": X["day"].to_numpy(object, copy=True),
    }
    feed["size"][-1], feed["day"][-2] = np.inf, "30/02/2020"
    feed["at"][-3] *= 1e6
    session = onnxruntime.InferenceSession(clf.export_onnx().SerializeToString())
    codes, _, shares = session.run(None, feed)
    assert codes.tolist() == [*clf.predict(X[:-3]), -1, -1, -1]
    np.testing.assert_allclose(shares[:-3], clf.predict_proba(X[:-3]), atol=1e-4)
