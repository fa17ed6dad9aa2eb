"""The code blocks of the README and the manual."""

import re
from typing import NamedTuple

from helpers import ROOT

PAGES = {p.stem: p for p in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
TUTORIALS = {"plugin-tutorial": "lvq-patient", "toolkits": "centroids"}
_FENCE = re.compile(r'^ *```(\w*)(?: title="(.+?)")?\n(.*?)^ *```$', re.M | re.S)


class Block(NamedTuple):
    language: str
    file: str
    code: str


def blocks(page):
    return [Block(*found) for found in _FENCE.findall(PAGES[page].read_text("utf-8"))]


def assert_shows(printed, expected):
    """Numbers differ from machine to machine, so only the words must match."""

    def words(text):
        return " ".join(re.sub(r"[-+]?\d[\d.,]*", "0", text).split())

    assert words(expected) in words(printed), printed
