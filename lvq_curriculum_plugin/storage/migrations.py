"""Bring a stored state from any earlier format version to today's."""

from ast import literal_eval
from typing import Any

import numpy as np

from .schema import OPTIONS, RESULT, VERSION


class NewerFormat(ValueError):
    """The state may be sound, but a later release wrote it."""


def check_version(version: int) -> None:
    """Refuse a version from the future."""
    if version > VERSION:
        raise NewerFormat(
            f"it has the newer format version {version}, and this release reads up to "
            f"version {VERSION}. Upgrade lvq-curriculum-plugin."
        )


def upgrade(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state in today's format."""
    check_version(version := state.get("version", 1))
    for migrate in _MIGRATIONS[version - 1 :]:
        state = migrate(state)
    added = {f.key: None for f in OPTIONS if f.optional or f.since > version}
    return state | {"version": VERSION, "options": added | state["options"]}


def _to_version_2(state: dict[str, Any]) -> dict[str, Any]:
    """Version 1 was the classifier's attributes, with its models set apart."""
    extras = state["attributes"] | state["models"]
    options, result = (
        {f.key: extras.pop(f.key) for f in fields if f.since == 1 and f.key in extras}
        for fields in (OPTIONS, RESULT)
    )
    if checkpoint := result.get("_checkpoint"):
        # The strategy's choices were kept only as text, to be compared.
        described, name = result["_identity"]["options"], options["strategy"]
        choices = {
            key: literal_eval(described[key])
            for key in ("start", "end", "ramp", "threshold", "balance", "focus", "init")
            if options[key] is None
        }
        name = name if isinstance(name, str) else None
        preset = {"name": name, "choices": choices, "known": list(options)}
        # Of the teacher's opinion, the ranking and the issues hold all that is used.
        checkpoint = {k: v for k, v in checkpoint.items() if k != "opinion"}
        result["_checkpoint"] = checkpoint | {"preset": preset}
    return {
        "version": 2,
        "options": options,
        "result": result or None,
        "dumped": list(state["models"]),
        "extras": extras,
    }


def _to_version_3(state: dict[str, Any]) -> dict[str, Any]:
    """A paused fit read from its audit's range how much of the noise is proven."""
    result = state["result"] or {}
    checkpoint, audit = result.get("_checkpoint"), result.get("audit_")
    if checkpoint and audit and audit["noise_range"][0] > 0:
        described = result["_identity"]["options"]
        if described["end"] == "'auto'" or described.get("relabel") == "True":
            share = 1.5 * audit["noise_range"][0] / np.nanmean(audit["probability"])
            checkpoint = checkpoint | {"proven_noise": min(1.0, float(share))}
            state = state | {"result": result | {"_checkpoint": checkpoint}}
    return state | {"version": 3}


def _to_version_4(state: dict[str, Any]) -> dict[str, Any]:
    """An encoder read its cells literally, had no limits, and kept its rare values."""
    result = state["result"] or {}
    if not (columns := result.get("_encoder")):
        return state | {"version": 4}
    names = [column["name"] for column in columns]
    is_default = names == [f"x{i}" for i in range(len(names))]
    added = {
        "levels": (),
        **dict.fromkeys(("limits", "expected"), (-np.inf, np.inf)),
        **dict.fromkeys(("decimal", "unit", "date_order"), ""),
        "is_formatted": False,
        "has_name": not is_default or result.get("feature_names_in_") is not None,
        "is_literal": True,
    }
    columns = [
        {key: value for key, value in column.items() if key not in ("rare", "padded")}
        | added
        | {"rare_share": len(column["rare"]) / len(result["_labels"])}
        for column in columns
    ]
    return state | {"version": 4, "result": result | {"_encoder": columns}}


def _to_version_5(state: dict[str, Any]) -> dict[str, Any]:
    result, options = state["result"], state["options"]
    if result and result.get("_checkpoint"):
        result = result | {"_checkpoint": _checkpoint_with_decisions(result)}
    elif result and options["strategy"] == "auto" and options.get("relabel") is None:
        result = _with_todays_relabel(result)
    return state | {"version": 5, "result": result}


def _with_todays_relabel(result: dict[str, Any]) -> dict[str, Any]:
    """``auto`` had ``relabel=True``. To a finished fit, that is no change of option."""
    identity = result["_identity"]
    if identity["options"].get("relabel") != "True":
        return result
    options = identity["options"] | {"relabel": "'auto'"}
    return result | {"_identity": identity | {"options": options}}


def _checkpoint_with_decisions(result: dict[str, Any]) -> dict[str, Any]:
    """A paused fit had most of its choices only in the words of its recipe."""
    old, notes = result["_checkpoint"], result["recipe_"]
    off = {"init": "host", "focus": 0.0, "shrinkage": 0.0, "sampling": False}
    choices = {k: v for k, v in off.items() if notes.get(k, "").startswith("left out")}
    if notes["focus"].endswith("as no label could be judged"):
        choices["focus"] = 10.0
    if notes["pacing"].startswith("left out"):
        choices["start"] = 1.0
    choices |= {part: choice for part, choice, _ in old.get("additions") or ()}
    if (
        choices.get("objective") == "likelihood"
        or choices.get("practice")
        or choices.get("scales") == "learned"
    ):
        old = old | {"progress": None}  # Those have other parameters now.
    size, preset = old.get("size"), old["preset"]
    # A focus that the user typed is absent here. It must still count as asked for.
    old = old | {"preset": preset | {"choices": {"focus": 0.0} | preset["choices"]}}
    return {
        key: old[key] for key in ("seed", "preset", "given", "ranking", "progress")
    } | {
        "choices": choices,
        "counts": size["counts"] if size else None,
        "teacher": {
            "class_prior": old.get("unseen"),
            "followed_share": old.get("proven_noise") or 0.0,
            "predicted": old.get("teacher_says"),
        },
    }


_MIGRATIONS = _to_version_2, _to_version_3, _to_version_4, _to_version_5
