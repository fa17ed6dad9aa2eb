"""Name the keyword that a misspelt one stands for."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import wraps
from inspect import signature
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)


def closest(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest choice, if any is near."""
    matches = get_close_matches(name, list(choices), n=1, cutoff=0.5)
    return f" Did you mean {matches[0]!r}?" if matches else ""


def suggests_keywords(cls: Class) -> Class:
    """Have a class's constructor answer an unknown keyword with the nearest name."""
    construct = vars(cls)["__init__"]
    known = list(signature(construct).parameters)[1:]

    @wraps(construct)
    def checked(self: object, *arguments: Any, **keywords: Any) -> None:
        for name in keywords:
            if name not in known:
                raise TypeError(f"There is no option {name!r}.{closest(name, known)}")
        construct(self, *arguments, **keywords)

    setattr(cls, "__init__", checked)  # noqa: B010 (mypy forbids the assignment)
    return cls
