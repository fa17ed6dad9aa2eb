"""The ``lvq-curriculum`` command. ``test_installs`` runs the demo."""

import pytest
from helpers import python

from lvq_curriculum_plugin.cli import main


def test_help_imports_no_jax():
    code = "import sys; sys.modules['jax'] = None;"
    printed = python(code + "from lvq_curriculum_plugin.cli import main; main(['-h'])")
    assert "{plugins,demo}" in printed


def test_plugins_lists_parts_and_origins(capsys):
    main(["plugins"])
    printed = capsys.readouterr().out
    assert printed.startswith("Hook API 1\n")
    assert "strategies.weights)\n  weight mode: hard, soft, linear," in printed
    assert "hosts.prosemble)\n  hooks: lvq_curriculum_adapt" in printed


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [("--noise", "1.5", "below 1"), ("--report", "no/such.html", "folder that exists")],
)
def test_bad_options_stop_the_demo_before_it_starts(option, value, message, capsys):
    with pytest.raises(SystemExit):
        main(["demo", option, value])
    assert message in capsys.readouterr().err
