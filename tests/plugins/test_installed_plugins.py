"""Faulty plugins, built and installed as their authors would ship them."""

import json
import sys

import pytest
from helpers import python, run

pytestmark = pytest.mark.installs

HEAD = "import jax.numpy as jnp\nfrom lvq_curriculum_plugin import hookimpl\n"
SCHEDULES = "@hookimpl\ndef lvq_curriculum_schedules(): return "
FAULTS = {
    "on_import": ("raise OSError('disk on fire')", "disk on fire"),
    "exits": ("raise SystemExit('goodbye')", "goodbye"),
    "in_hook": (SCHEDULES + "1 / 0", "lvq_curriculum_schedules raised ZeroDivision"),
    "default": (
        "@hookimpl\ndef lvq_curriculum_fit_end(classifier=None): pass",
        "argument 'classifier' of lvq_curriculum_fit_end has a default",
    ),
    "argument": ("@hookimpl\ndef lvq_curriculum_fit_end(clf): pass", "{'clf'}"),
    "misspelt": (
        "@hookimpl\ndef lvq_curriculum_shedules(): pass",
        "no hook 'lvq_curriculum_shedules'. Did you mean 'lvq_curriculum_schedules'",
    ),
    "future": (
        "lvq_curriculum_api = 3\n" + SCHEDULES + "{}",
        "written for hook API 3, and this release of lvq_curriculum_plugin has hook "
        "API 2",
    ),
}
MODES = """
@hookimpl
def lvq_curriculum_weight_modes():
    return {
        "nan": lambda loss, limit, scale: loss * jnp.nan,
        "negative": lambda loss, limit, scale: limit - loss,
        "column": lambda loss, limit, scale: jnp.ones((len(loss), 1)),
    }
"""
PACKAGES = {
    "north": {name: code for name, (code, _) in FAULTS.items()}
    | {"modes": MODES, "low": SCHEDULES + "{'flat': lambda u, a, b: a + 0 * u}"},
    "south": {
        "high": SCHEDULES + "dict.fromkeys(['flat', 'linear'], lambda u, a, b: b + 0*u)"
    },
}
SESSION = """
import json, warnings
from prosemble.models import GLVQ
from sklearn.datasets import load_iris

def attempt(keyword, name):
    clf = GLVQ(max_iter=5).with_curriculum(**{"strategy": "soft", keyword: name})
    try:
        clf.fit(*load_iris(return_X_y=True))
        return round(float(clf.history_["fraction"][2]), 3)
    except ValueError as error:
        return str(error)

asked = {
    "strategy": ["soft", "lost"],
    "schedule": ["flat", "north:flat", "south:flat", "linear"],
    "weight_mode": ["nan", "negative", "column"],
}
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    found = {name: attempt(key, name) for key in asked for name in asked[key]}
print("RESULT", json.dumps(found | {"warnings": [str(w.message) for w in caught]}))

from lvq_curriculum_plugin.command.cli import main
from lvq_curriculum_plugin.plugins.registry import _registry

print("LISTING")
_registry.cache_clear()  # The command meets the plugins as a new process would.
main(["plugins"])
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    for package, modules in PACKAGES.items():
        (source := folder / package / package).mkdir(parents=True)
        lines = [
            '[build-system]\nrequires = ["hatchling"]',
            'build-backend = "hatchling.build"',
            f'[project]\nname = "{package}"\nversion = "1.0"',
            "[project.entry-points.lvq_curriculum]",
            *(f'{name} = "{package}.{name}"' for name in modules),
        ]
        (source.parent / "pyproject.toml").write_text("\n".join(lines))
        for name, code in {"__init__": "", **modules}.items():
            (source / f"{name}.py").write_text(HEAD + code)
    install = "uv", "pip", "install", "--python", sys.executable, "--target", "site"
    install += ("--no-build-isolation",)
    run(sys.executable, "-m", *install, "./north", "./south", cwd=folder)
    return str(folder / "site")


@pytest.fixture(scope="module")
def printed(site):
    return python(SESSION, PYTHONPATH=site, PYTHONUNBUFFERED="1")


@pytest.fixture(scope="module")
def session(printed):
    return json.loads(printed.partition("RESULT")[2].splitlines()[0])


@pytest.fixture(scope="module")
def listing(printed):
    return printed.partition("LISTING")[2]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_gets_one_warning_and_is_listed(name, session, listing):
    cause = FAULTS[name][1]
    (warning,) = [text for text in session["warnings"] if f"north.{name})" in text]
    assert cause in warning
    assert cause in listing.split(f"{name} (north 1.0, north.{name})\n  FAILED: ")[1]


def test_the_list_comes_without_warnings(listing):
    assert "FAILED" in listing and "PluginWarning" not in listing


def test_everything_else_works(session):
    assert session["soft"] == 0.65
    assert "The plugin 'on_import' failed to load" in session["lost"]


def test_two_claims_have_no_silent_winner(session, listing):
    assert "writing 'north:flat' or 'south:flat'" in session["flat"]
    assert "'lvq-curriculum-plugin:linear' or 'south:linear'" in session["linear"]
    assert (session["north:flat"], session["south:flat"]) == (0.3, 1.0)
    assert "schedule: south:flat, south:linear" in listing


def test_bad_weights_name_their_mode(session):
    for name in "nan", "negative":
        assert f"mode '{name}' returned NaN, infinite or negative" in session[name]
    assert "mode 'column' returned shape" in session["column"]
