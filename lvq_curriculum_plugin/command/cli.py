"""The ``lvq-curriculum`` command. JAX loads only once a command needs it."""

import os
import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from ..errors import PluginWarning

_CLOSED_PIPE_STATUS = 141
"""What a shell reports for any program whose reader has gone: 128 + SIGPIPE."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. It ends quietly if its reader stops early, as ``head`` does."""
    try:
        try:
            _run(arguments)
        finally:
            print(end="", flush=True)  # Buffered output must fail here, not at exit.
    except BrokenPipeError:
        # Python flushes once more at exit, and would report the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_CLOSED_PIPE_STATUS)


def _run(arguments: Sequence[str] | None) -> None:
    parser = ArgumentParser(
        prog="lvq-curriculum", description="Curriculum learning for LVQ classifiers."
    )
    parser.add_argument(
        "--version", action="version", version=version("lvq-curriculum-plugin")
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("plugins", help="list the plugins, and where they came from")
    demo = commands.add_parser(
        "demo", help="fit GMLVQ on digits with wrong labels, plain and with curricula"
    )
    demo.add_argument(
        "--noise",
        type=_share,
        default=0.4,
        metavar="SHARE",
        help="the share of training labels to flip (default: %(default)s)",
    )
    demo.add_argument(
        "--report",
        type=_new_file,
        metavar="FILE",
        help="also compare with the controls, and write an HTML report",
    )
    options = parser.parse_args(arguments)
    if options.command == "plugins":
        _list_plugins()
    else:
        from .demo import run

        run(options.noise, options.report)


def _share(text: str) -> float:
    if not 0 <= float(text) < 1:
        raise ArgumentTypeError(f"must be at least 0 and below 1, got {text}")
    return float(text)


def _new_file(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise ArgumentTypeError(f"{text} must be a file in a folder that exists")
    return path


def _list_plugins() -> None:
    from ..hookspecs import API_VERSION
    from ..plugins.contract import NAMING_HOOKS
    from ..plugins.registry import registry

    warnings.simplefilter("ignore", PluginWarning)  # The list gives each failure.
    found = registry()
    print(f"Hook API {API_VERSION}")
    for plugin in found.plugins:
        print(f"\n{plugin.name} ({plugin.origin})")
        if plugin.failure:
            print(f"  FAILED: {plugin.failure}")
        for kind, parts in plugin.parts.items():
            names = [found.unique_name(kind, name, plugin) for name in parts]
            if names:
                print(f"  {kind}: {', '.join(names)}")
        hooks = sorted(set(plugin.hooks) - set(NAMING_HOOKS.values()))
        if hooks:
            print(f"  hooks: {', '.join(hooks)}")
