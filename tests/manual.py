"""The code blocks of the README and the manual."""

import re
from typing import NamedTuple

from helpers import ROOT

PAGES = {p.stem: p for p in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
TUTORIALS = {"plugin-tutorial": "lvq-patient", "toolkits": "centroids"}
_FENCE = re.compile(r'^ *```(\w*)(?: title="(.+?)")?\n(.*?)^ *```$', re.M | re.S)
# A number on its own: not the digits of a name such as class_1.
_NUMBER = re.compile(r"(?<![\w.])[-+−]?\d+(?:,\d{3})*(?:\.\d+)?(?!\w|\.\d|,\d{3})%?")
SIGNS = "+-−"
GAIN_POINTS, SCORE_POINTS = 2, 3
"""The most by which a gain, and any other measured number, may differ."""
LEAST_VARYING_COUNT = 5
"""Smaller whole numbers, such as those of classes and prototypes, must be exact."""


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
    slacks = _slacks(numbers, words[1:-1])
    for match in re.finditer(pattern, _spaced(printed)):
        if all(map(_is_near, match.groups(), numbers, slacks)):
            return
    raise AssertionError(f"{expected}\nis not in\n{printed}")


def _spaced(text):
    return " ".join(text.split())


def _is_near(printed, expected, slack):
    """No slack lets a number change its sign, or its unit."""
    if printed.endswith("%") != expected.endswith("%"):
        return False
    found, wanted = _value(printed), _value(expected)
    if found * wanted < 0:
        return False
    return abs(found - wanted) <= slack + 1e-9


def _value(text):
    return float(text.replace(",", "").replace("−", "-").removesuffix("%"))


def _slacks(numbers, words_between):
    """The ends of a gain's interval, "+1 to +9", may move by a third of its width."""
    slacks = list(map(_slack, numbers))
    for place, word in enumerate(words_between):
        low, high = numbers[place : place + 2]
        if word == " to " and low[0] in SIGNS and high[0] in SIGNS:
            slacks[place] = slacks[place + 1] = (_value(high) - _value(low)) / 3
    return slacks


def _slack(expected):
    """How far another machine, or another release of a library, can move a number."""
    size = abs(_value(expected))
    decimals = len(expected.removesuffix("%").partition(".")[2])
    last_digit = 10**-decimals
    if expected[0] in SIGNS:
        # A gain varies as much as the scores behind it, but must keep its size.
        return min(GAIN_POINTS, size / 3)
    if not decimals and not expected.endswith("%"):
        # One row on the border can change a count.
        return 0 if size < LEAST_VARYING_COUNT else 1
    usual = max(3 * last_digit, size / 20)
    return max(last_digit, min(usual, SCORE_POINTS, size / 2))
