"""The oldest libraries that ``pyproject.toml`` allows must work."""

import json
import sys
import tomllib

import pytest
from helpers import ROOT, run
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

UV = sys.executable, "-m", "uv", "--quiet"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = "test", "onnx"
PARTS = [
    "tests/training/test_devices.py",  # JAX's meshes, and scikit-learn on JAX's arrays.
    "tests/encoding",  # pandas' parsers, narwhals, polars and Arrow.
    "tests/inputs",  # Odd tables, for which SciPy has to factorise odd matrices.
    "tests/test_sklearn.py",
    "tests/storage",
    "tests/export/test_exports.py",
    "tests/reports/test_review.py",
    "tests/reports/test_sheet_contents.py",  # openpyxl.
    "tests/auditing/test_teacher.py",
    "tests/reports/test_plots.py",
    "tests/common",
    "tests/test_docs.py",
]


def lower_bounds():
    """The lower bound of each requirement that applies on this platform."""
    extras = PROJECT["optional-dependencies"]
    lines = PROJECT["dependencies"] + [line for e in EXTRAS for line in extras[e]]
    bounds = {}
    for requirement in map(Requirement, lines):
        if requirement.marker is None or requirement.marker.evaluate():
            name = canonicalize_name(requirement.name)
            found = [s.version for s in requirement.specifier if s.operator == ">="]
            assert len(found) == 1, f"{name} needs a lower bound"
            bound = Version(found[0])
            assert bounds.setdefault(name, bound) == bound, f"{name} has two bounds"
    return bounds


@pytest.fixture(scope="module")
def oldest_python(tmp_path_factory):
    """The interpreter of a new environment that has exactly the lower bounds."""
    if sys.version_info[:2] != (3, 11):
        pytest.skip("The oldest libraries have wheels for the oldest Python, 3.11.")
    folder = tmp_path_factory.mktemp("oldest")
    python, bounds = folder / "bin" / "python", lower_bounds()
    run(*UV, "venv", "--python", sys.executable, folder)
    pins = [f"{name}=={version}" for name, version in bounds.items()]
    run(*UV, "pip", "install", "-p", python, f"{ROOT}[{','.join(EXTRAS)}]", *pins)
    listed = json.loads(run(*UV, "pip", "list", "-p", python, "--format", "json"))
    installed = {canonicalize_name(p["name"]): Version(p["version"]) for p in listed}
    assert bounds.items() <= installed.items()
    return python


def test_every_requirement_has_a_lower_bound_and_every_part_exists():
    assert {"jax", "pandas", "scikit-learn", "onnx"} <= lower_bounds().keys()
    assert [part for part in PARTS if not (ROOT / part).exists()] == []


@pytest.mark.slow
@pytest.mark.installs
@pytest.mark.parametrize("part", PARTS)
def test_the_tests_pass_with_the_oldest_libraries(part, oldest_python):
    options = "-q", "-n0", "--disable-warnings", "-p", "no:cacheprovider"
    if part == "tests/test_docs.py":
        options += "-m", "slow or not slow"
    # The flags that conftest.py set for this process's XLA would abort an older one.
    printed = run(oldest_python, "-m", "pytest", *options, part, cwd=ROOT, XLA_FLAGS="")
    assert " passed" in printed
