"""Imports run one way, and the public names are what the package says."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest
from helpers import ROOT

import lvq_curriculum_plugin as lvq

PACKAGE = ROOT / lvq.__name__
LAYERS = [
    "errors adapter",
    "hookspecs common",
    "plugins encoding",
    "inputs",
    "options",
    "strategies",
    "training auditing",
    "likelihood",
    "predicting",
    "fitting",
    "storage",
    "export",
    "classifier",
    "estimator hosts",
    "comparing testing",
    "command __init__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(
        ".__init__"
    ): path
    for path in PACKAGE.rglob("*.py")
}


def imported(source, parent):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), parent)
            for alias in node.names:
                inner = f"{module}.{alias.name}"
                yield inner if inner in MODULES else module


def imports(path):
    parent = ".".join(path.relative_to(ROOT).parts[:-1])
    return set(imported(path.read_text(encoding="utf-8"), parent))


def room(module):
    return [*module.split("."), "__init__"][1]


GRAPH = {name: imports(path) & MODULES.keys() for name, path in MODULES.items()}


def test_both_kinds_of_import_are_seen_wherever_they_stand():
    source = "import a.b\ndef f():\n from . import cli\n from ..errors import warn"
    found = set(imported(source, f"{lvq.__name__}.command"))
    assert found == {"a.b", f"{lvq.__name__}.command.cli", f"{lvq.__name__}.errors"}


def test_a_room_imports_only_from_those_below_it():
    """``reports`` stands beside the others, which hand it their results to show."""
    pairs = {(room(name), room(other)) for name in GRAPH for other in GRAPH[name]}
    pairs = {pair for pair in pairs if "reports" not in pair}
    assert [(a, b) for a, b in pairs if a != b and LEVEL[b] >= LEVEL[a]] == []


def test_imports_have_no_circle():
    assert set(TopologicalSorter(GRAPH).static_order()) == set(MODULES)


def test_only_its_adapter_and_two_sample_users_import_prosemble():
    users = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        if any(name.split(".")[0] == "prosemble" for name in imports(path))
    }
    assert users == {"hosts", "command", "testing.py"}


def test_every_public_name_loads():
    assert all(getattr(lvq, name) for name in lvq.__all__)
    with pytest.raises(AttributeError, match="attribute nothing"):
        _ = lvq.nothing
