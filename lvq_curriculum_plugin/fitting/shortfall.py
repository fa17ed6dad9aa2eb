"""Say so if a fitted model is too simple for what its teacher has learned."""

import numpy as np

from ..common.samples import subsample
from .decisions import Decision
from .planner import Planned

_LEAST_SHORTFALL, _STANDARD_ERRORS = 0.03, 2


def note_on_shortfall(planned: Planned) -> list[Decision[None]]:
    """Compare the model on its own training rows with the teacher on unseen ones.

    That favours the model, so a shortfall is at least as large on new rows.
    """
    plan, data, commitments = planned.plan, planned.data, planned.commitments
    chosen = commitments.teacher.teacher_says
    if chosen is None or not plan.recipe.audits or commitments.size:
        return []
    rows = subsample(np.arange(len(data.y)))
    y = plan.adapter.merge_labels(data.y)
    ours = plan.adapter.predict(plan.X[rows]) == y[rows]
    theirs = np.unique(y)[chosen[rows]] == y[rows]
    weight = commitments.class_factors[data.y[rows]]
    weight = weight * (1 if data.sample_weight is None else data.sample_weight[rows])
    share, lost = weight / weight.sum(), theirs.astype(float) - ours
    error = np.linalg.norm(share * (lost - share @ lost))
    if share @ lost < max(_LEAST_SHORTFALL, _STANDARD_ERRORS * error):
        return []
    remedy = "prototypes='auto'" if plan.settings.resizable else "a larger model"
    if any(decision.part == "max_columns" for decision in planned.decisions):
        remedy = f"a larger max_columns, {remedy}"
    reason = (
        "as given, and well short of the teacher: the model agrees with "
        f"{share @ ours:.0%} of its training labels, and the teacher, which did not "
        f"see them, with {share @ theirs:.0%}. Try {remedy}, or more steps"
    )
    return [Decision("prototypes", None, reason)]
