"""The code blocks of the README and the manual."""

import re
from typing import NamedTuple

from helpers import ROOT

PAGES = {p.stem: p for p in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
TUTORIALS = {"plugin-tutorial": "lvq-patient", "toolkits": "centroids"}
_FENCE = re.compile(r'^ *```(\w*)(?: title="(.+?)")?\n(.*?)^ *```$', re.M | re.S)
_NUMBER = re.compile(r"[-+]?\d+(?:,\d{3})*(?:\.\d+)?")


class Block(NamedTuple):
    language: str
    file: str
    code: str


def blocks(page):
    return [Block(*found) for found in _FENCE.findall(PAGES[page].read_text("utf-8"))]


def assert_shows(printed, expected):
    """The words must match, and the numbers nearly: they vary between machines."""
    words, numbers = _NUMBER.split(_spaced(expected)), _NUMBER.findall(expected)
    pattern = f"({_NUMBER.pattern})".join(map(re.escape, words))
    for match in re.finditer(pattern, _spaced(printed)):
        if all(map(_is_near, match.groups(), numbers)):
            return
    raise AssertionError(f"{expected}\nis not in\n{printed}")


def _spaced(text):
    return " ".join(text.split())


def _is_near(printed, expected):
    """Allow a twentieth of the number; or 1, or 3 units of its last decimal.

    A number with a sign is a gain, and so gets the slack of the scores behind it.
    """
    decimals = len(expected.partition(".")[2])
    slack = 3 * 10**-decimals if decimals else 1
    slack = 2 if expected[0] in "+-" else slack
    first, second = (float(text.replace(",", "")) for text in (printed, expected))
    return abs(first - second) <= max(slack, 0.05 * abs(second)) + 1e-9
