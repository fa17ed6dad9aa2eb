"""Imports run one way, and the public names are what the package says."""

import ast
from importlib.util import resolve_name

import pytest
from helpers import ROOT

import lvq_curriculum_plugin as lvq

PACKAGE = ROOT / lvq.__name__
LAYERS = [
    "errors hookspecs labels adapter attachment",
    "vetting devices",
    "registry",
    "strategies",
    "training",
    "scoring",
    "fitting storage wrapper",
    "estimator hosts",
    "analysis testing",
    "demo",
    "cli __init__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    parent = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), parent)
            yield from (f"{module}.{alias.name}".split(".") for alias in node.names)


def test_imports_run_one_way():
    upward = [
        (path.name, ".".join(name))
        for path in PACKAGE.rglob("*.py")
        for name in imports(path)
        if name[0] == lvq.__name__
        and LEVEL[name[1]] > LEVEL[path.relative_to(PACKAGE).parts[0].split(".")[0]]
    ]
    assert upward == []


def test_only_its_adapter_and_two_sample_users_import_prosemble():
    users = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        if any(name[0] == "prosemble" for name in imports(path))
    }
    assert users == {"hosts", "demo.py", "testing.py"}


def test_every_public_name_loads():
    assert all(getattr(lvq, name) for name in lvq.__all__)
    with pytest.raises(AttributeError, match="no attribute 'nothing'"):
        _ = lvq.nothing
