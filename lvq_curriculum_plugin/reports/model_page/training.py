"""The page's section on what the model learned from."""

import numpy as np

from ...encoding.encoder import Encoder
from ...encoding.kinds import NOT_CHOSEN
from ...fitting.fitted import Fitted
from ..markup import html_table, paragraphs

_MOST_LEFT_OUT = 12
_OF_INPUTS = {
    "sample_weight": "Some rows were given more weight than others.",
    "groups": "It was told which rows are of the same subject.",
    "votes": "Raters' votes on the rows' classes were taken into account.",
    "difficulty": "It was told how hard each row is.",
    "teacher_features": "Further facts of each row helped to judge its given class.",
    "initial_prototypes": "It started from prototypes that it was given.",
    "validation_data": "Further rows were watched, to choose when training should end.",
}


def training_section(fitted: Fitted, encoder: Encoder) -> str:
    """Return all that went into the model, and what it takes to make it again."""
    counts, factors = fitted.class_counts(), fitted.class_factors
    said = [f"It learned from {counts.sum():,} rows, whose classes were given."]
    if fitted.stop_reason == "paused":
        said.append("Its training was paused, and is not finished.")
    said += _synthetic_rows(fitted) + _label_changes(fitted)
    said += [text for name, text in _OF_INPUTS.items() if fitted.identity.has(name)]
    if directions := fitted.notes.get("monotonic_cst"):
        said.append(f"It was told in which direction columns must act: {directions}.")
    if factors is not None and np.ptp(factors):
        said.append("Some classes were given more weight than others.")
    left_out = {k: v for k, v in encoder.left_out.items() if v != NOT_CHOSEN}
    if n_unchosen := len(encoder.left_out) - len(left_out):
        said.append(
            f"To keep it simple, the {n_unchosen:,} columns that added least were left "
            "out."
        )
    table = [["Class", "Rows", "Share"]] + [
        [str(label), f"{count:,}", f"{count / counts.sum():.1%}"]
        for label, count in zip(fitted.classes, counts, strict=True)
    ]
    html = paragraphs(said) + html_table(table)
    if left_out:
        lines = [["Column that could not be used", "Why"], *map(list, left_out.items())]
        more = len(left_out) - _MOST_LEFT_OUT
        caption = f"And {more:,} more." if more > 0 else ""
        html += html_table(lines[: 1 + _MOST_LEFT_OUT], caption)
    return html + paragraphs([_origin(fitted)])


def _origin(fitted: Fitted) -> str:
    said = f"The model is of the kind {fitted.model.name}."
    if fitted.provenance is None:
        return f"{said} Its file is too old to note a version or a seed."
    return (
        f"{said} It was trained with version {fitted.provenance.version} of "
        f"lvq-curriculum-plugin, and the random seed {fitted.provenance.seed}."
    )


def _synthetic_rows(fitted: Fitted) -> list[str]:
    if fitted.provenance is None:
        note = fitted.notes.get("practice", "none")
        return [f"Of synthetic rows, which are made up, its record says: '{note}'."]
    if not (count := fitted.provenance.n_synthetic):
        return ["It learned from no synthetic rows."]
    return [
        f"It also learned from {count:,} synthetic rows. Each is made up, by mixing "
        "the columns of two similar real rows. A teacher gave them their chances of "
        "each class, and added its view of the real rows to their given classes. That "
        "teacher is a blend of more flexible models, which learned from the same real "
        "rows. Neither it nor the synthetic rows take any part in a prediction."
    ]


def _label_changes(fitted: Fitted) -> list[str]:
    used, audit = fitted.is_used, fitted.audit
    n_unused = int(np.sum(used & (fitted.entry_step < 0)))
    said = []
    if audit is not None and audit.checked.any():
        n_wrong = np.sum(audit.checked & ~audit.verified)
        said.append(
            f"People checked the class of {audit.checked.sum():,} real rows, and "
            f"corrected {n_wrong:,}."
        )
    if audit is not None and (
        n_facts := np.sum(used & audit.verified & ~audit.checked)
    ):
        said.append(f"It was told that the classes of {n_facts:,} rows are certain.")
    if audit is not None and not audit.verified[used].all():
        said.append(
            "An automatic check looked for rows whose given class is more likely wrong "
            f"than right, and found {len(audit.suspects) or 'none'}. It cannot see "
            "mistakes that follow a pattern."
        )
    if fitted.provenance is not None and fitted.provenance.doubts_labels:
        said.append("A row whose class was in doubt counted only in part for it.")
    if n_unused:
        changed = "Rows that were left out, or counted for a class that seemed likelier"
        return [*said, f"{changed}: {n_unused:,}."]
    return [*said, "No row was left out, and no row's class was changed."]
