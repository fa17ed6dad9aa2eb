"""The one way into an audit: evidence → out-of-fold scores → posterior."""

from ..common.progress import showing_stages
from .cache import MOST_CELLS, cached
from .checks.learning import learn_from_checks
from .evidence import Evidence
from .noise.constants import USUAL, NoiseSettings
from .posterior import Posterior, infer
from .scores import ScoreSource
from .targets import spare_rare_class
from .votes.consensus import learn_from_votes

MOST_CLASSES = 2000


def check_class_count(count: int) -> None:
    """Refuse an audit that would outgrow a machine, before any work is done."""
    if count > MOST_CLASSES:
        raise ValueError(
            f"An audit takes up to {MOST_CLASSES:,} classes, and y has {count:,}. If "
            "those are not IDs or measurements, audit some classes at a time, or fit "
            "with a strategy that has no teacher, such as 'soft'."
        )


def examine(
    evidence: Evidence,
    source: ScoreSource,
    seed: int,
    settings: NoiseSettings = USUAL,
    progress: bool | None = False,
) -> Posterior:
    """Judge the labels. Rows and classes are positions, as in the evidence."""
    check_class_count(evidence.n_classes)

    @showing_stages("Auditing the labels", progress)
    def find() -> Posterior:
        if evidence.votes is None:
            scores = source.score(evidence, seed)
            posterior = infer(evidence, scores, settings)
        else:
            scores, posterior = learn_from_votes(evidence, source, seed, settings)
        if evidence.checked is None:
            return posterior
        informed = learn_from_checks(evidence, scores, posterior)
        return spare_rare_class(posterior, informed)

    if source.cache_key is None or len(evidence.y) * evidence.n_classes > MOST_CELLS:
        return find()
    labels, votes = (evidence.y, evidence.verified, evidence.checked), evidence.votes
    cast = None if votes is None else (votes.row, votes.rater, votes.choice)
    question = source.cache_key, *labels, evidence.partition.users_groups, cast
    return cached(find, *question, seed, repr(settings))
