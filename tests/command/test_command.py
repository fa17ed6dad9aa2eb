"""The ``lvq-curriculum`` command."""

import os
import subprocess
import sys

import pytest
from helpers import python
from sklearn.datasets import load_digits

from lvq_curriculum_plugin import compare
from lvq_curriculum_plugin.command import demo
from lvq_curriculum_plugin.command.cli import main


def test_help_imports_no_jax():
    code = "import sys; sys.modules['jax'] = None;"
    printed = python(
        code + "from lvq_curriculum_plugin.command.cli import main; main(['-h'])"
    )
    assert "{plugins,demo}" in printed


def test_plugins_lists_parts_and_origins(capsys):
    main(["plugins"])
    printed = capsys.readouterr().out
    assert printed.startswith("Hook API 2\n")
    assert "strategies.weights)\n  weight mode: hard, soft, linear," in printed
    assert "hosts.prosemble)\n  hooks: lvq_curriculum_adapt" in printed


@pytest.mark.parametrize(
    ("command", "unbuffered"),
    [
        ("-h", ""),
        ("--version", ""),
        pytest.param("plugins", "1", marks=pytest.mark.slow),
        pytest.param("plugins", "", marks=pytest.mark.slow),
        pytest.param("demo", "1", marks=pytest.mark.slow),
    ],
)
def test_a_reader_that_has_gone_ends_a_command_quietly(command, unbuffered):
    code = "from lvq_curriculum_plugin.command.cli import main; main()"
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run(
            [sys.executable, "-c", code, command],
            stdout=pipe,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            timeout=120,
        )
    assert done.returncode == 141
    assert "Traceback" not in done.stderr and "BrokenPipe" not in done.stderr


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [("--noise", "1.5", "below 1"), ("--report", "no/such.html", "folder that exists")],
)
def test_bad_options_stop_the_demo_before_it_starts(option, value, message, capsys):
    with pytest.raises(SystemExit):
        main(["demo", option, value])
    assert message in capsys.readouterr().err


def test_the_demo_writes_a_report(tmp_path, monkeypatch, capsys):
    """``test_installs`` runs the whole demo."""

    def shorter_comparison(model, X, y, strategies, **options):
        return compare(model, X, y, strategies[-1:], **options | {"seeds": 2})

    few = load_digits(n_class=2)
    few.data = few.data[:, 18:22]
    monkeypatch.setattr(demo, "load_digits", lambda: few)
    monkeypatch.setattr(demo, "compare", shorter_comparison)
    main(["demo", "--noise", "0.25", "--report", str(tmp_path / "report.html")])
    assert "252 training rows, 63 of them mislabelled" in capsys.readouterr().out
    assert "<td>anti (control)</td>" in (tmp_path / "report.html").read_text("utf-8")
