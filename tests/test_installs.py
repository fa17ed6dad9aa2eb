"""The package as a new user gets it: in an environment outside the checkout.

These tests are slow. ``.ci/run`` also installs the package, by the README's commands.
"""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path
from zipfile import ZipFile

import pytest
from helpers import ROOT, run
from manual import TUTORIALS, assert_shows, blocks

pytestmark = [pytest.mark.installs, pytest.mark.slow]

UV = sys.executable, "-m", "uv", "--quiet"
WAYS = "dist/*.whl", "dist/*.tar.gz", "git", "-e source"
PIP = '#!/bin/sh\nexec python -m pip "$@"\n'
DISCOVERY = "from prosemble.models import GLVQ; print(repr(GLVQ().with_curriculum))"


class Environment:
    """A new virtual environment that has our dependencies, but not us."""

    def __init__(self, folder):
        self.folder, self.source = folder, folder / "source"
        junk = shutil.ignore_patterns(".*", "__pycache__", "site", "dist", "build")
        shutil.copytree(ROOT, self.source, ignore=junk)
        run(*UV, "build", "source", "--no-build-isolation", "-o", "dist", cwd=folder)
        run(*UV, "venv", "--python", sys.executable, folder / "env")
        # Links share the dependencies' compiled modules with this environment.
        (site,) = folder.glob("env/lib/*/site-packages")
        for path in Path(sysconfig.get_path("purelib")).iterdir():
            if "lvq" not in path.name and path.name[0] != "_":
                (site / path.name).symlink_to(path)
        (pip := folder / "env" / "bin" / "pip").write_text(PIP)
        pip.chmod(0o755)

    def shell(self, script, cwd=None):
        path = f"{self.folder / 'env' / 'bin'}{os.pathsep}{os.environ['PATH']}"
        variables = {"PATH": path, "PIP_NO_BUILD_ISOLATION": "0"}
        return run("bash", "-ec", script, cwd=cwd or self.folder, **variables)

    def files(self):
        found = (self.folder / "env").rglob("*")
        return {path for path in found if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("user"))


@pytest.mark.parametrize("way", WAYS)
def test_install_discover_and_uninstall(way, env):
    if way == "git":
        commit = "git -c user.name=test -c user.email=test@localhost commit -qm source"
        env.shell(f"git init -q; git add .; {commit}", env.source)
        way = f"git+{env.source.as_uri()}"
    before = env.files()
    env.shell(f"pip install {way}")
    assert "bound method with_curriculum" in env.shell(f"python -c '{DISCOVERY}'")
    assert "{plugins,demo}" in env.shell("lvq-curriculum --help")
    if way != "-e source":
        # Each way installs the same bytes, so one demo stands for all three.
        (site,) = env.folder.glob("env/lib/*/site-packages")
        with ZipFile(*env.folder.glob("dist/*.whl")) as wheel:
            assert "lvq_curriculum_plugin/py.typed" in wheel.namelist()
            for name in wheel.namelist():
                if not name.endswith("RECORD"):
                    assert (site / name).read_bytes() == wheel.read(name), name
    env.shell("pip uninstall --yes lvq-curriculum-plugin")
    assert env.files() == before
    assert not list(env.folder.glob("env/**/*lvq_curriculum*"))


def test_the_demo_and_its_report(env, optimised):
    try:
        env.shell("pip install dist/*.whl")
        printed = env.shell("lvq-curriculum demo --report report.html")
    finally:
        env.shell("pip uninstall --yes lvq-curriculum-plugin")
    plain, auto, _ = map(float, re.findall(r"([\d.]+)% +[\d.]+ s", printed))
    assert auto > plain + 3
    assert "auto: helps." in (env.folder / "report.html").read_text()


@pytest.mark.parametrize("page", TUTORIALS)
def test_a_tutorial_works_as_written(page, env, tmp_path):
    printed = env.shell("pip install dist/*.whl")
    try:
        for language, file, code in blocks(page):
            if file:
                (tmp_path / file).parent.mkdir(exist_ok=True)
                (tmp_path / file).write_text(code)
            elif language == "sh":
                printed = env.shell(code, tmp_path)
            else:
                assert language == "text"
                assert_shows(printed, code)
    finally:
        env.shell(f"pip uninstall --yes lvq-curriculum-plugin {TUTORIALS[page]}")
