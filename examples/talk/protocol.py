"""What is run and how it is judged: fixed before this network met a test image.

The pacing is that of Hacohen and Weinshall (2019): 4% of the images at first, and 1.9
times as many at each of five stages, which fill the first seventh of a run.
"""

from typing import Literal, NamedTuple

STEPS = 1750
BATCH_SIZE = 50
SEEDS = 30
START = 0.04
RAMP = 1 / 7
STAGES = 5
RERANK_EVERY = 10  # Steps between the self-paced rankings.
SHORT_BUDGET = 1 / 5
WRONG_LABELS = 0.2

# Each condition takes the rate that ends best on held-out folds of the training set.
RATES = 0.015, 0.03, 0.06, 0.12
FOLDS = 5

# "Early" accuracy is the mean over the ramp and as many steps again.
CHECKS = 35
EARLY_CHECKS = 10

CONFIDENCE = 0.95
MARGIN = 1.0  # A difference of fewer points is not worth having.


class Condition(NamedTuple):
    """A way to train.

    Attributes:
        ranking: Whose difficulties: the ``"teacher"``'s, the ``"final"`` loss of
            vanilla from the same start, or the ``"current"`` loss.
        one_step: Admit all images after the first stage.
        budget: The share of the steps that it gets.
        noise: The share of training and validation labels that are made wrong.
    """

    strategy: str
    ranking: str = "teacher"
    one_step: bool = False
    budget: float = 1.0
    noise: float = 0.0


VANILLA, TRANSFER, STEP = "vanilla", "transfer, staircase", "transfer, step"
BOOTSTRAP, SELF_PACED = "bootstrap, staircase", "self-paced, staircase"
ANTI, RANDOM = "anti, staircase", "random, staircase"
CONDITIONS = {
    VANILLA: Condition("vanilla"),
    TRANSFER: Condition("transfer"),
    STEP: Condition("transfer", one_step=True),
    BOOTSTRAP: Condition("bootstrap", "final"),
    SELF_PACED: Condition("hard", "current"),
    ANTI: Condition("anti"),
    RANDOM: Condition("random"),
    "vanilla, short": Condition("vanilla", budget=SHORT_BUDGET),
    "transfer, short": Condition("transfer", budget=SHORT_BUDGET),
    "vanilla, noisy": Condition("vanilla", noise=WRONG_LABELS),
    "transfer, noisy": Condition("transfer", noise=WRONG_LABELS),
}


class Claim(NamedTuple):
    """That the accuracies of ``plus``, less those of ``minus``, are as ``kind`` says.

    A gain is shown if the interval lies above 0, and else ruled out if it lies below
    ``MARGIN``. That confirms or refutes ``"gain"``, and refutes or confirms
    ``"no gain"``. ``"no loss"`` is ``"no gain"`` for the opposite difference.
    """

    text: str
    kind: Literal["gain", "no gain", "no loss"]
    when: Literal["early", "final"]
    plus: tuple[str, ...]
    minus: tuple[str, ...] = (VANILLA,)


CLAIMS = (
    Claim("Transfer learns faster", "gain", "early", (TRANSFER,)),
    Claim("Transfer ends higher", "gain", "final", (TRANSFER,)),
    Claim("Bootstrap learns faster", "gain", "early", (BOOTSTRAP,)),
    Claim("Bootstrap ends higher", "gain", "final", (BOOTSTRAP,)),
    Claim("Anti does not learn faster", "no gain", "early", (ANTI,)),
    Claim("Anti does not end higher", "no gain", "final", (ANTI,)),
    Claim("Self-paced does not learn faster", "no gain", "early", (SELF_PACED,)),
    Claim("Self-paced does not end higher", "no gain", "final", (SELF_PACED,)),
    Claim(
        "One step ends as high as a staircase", "no loss", "final", (STEP,), (TRANSFER,)
    ),
    Claim(
        "Transfer gains more on a short budget",
        "gain",
        "final",
        ("transfer, short", VANILLA),
        ("vanilla, short", TRANSFER),
    ),
    Claim(
        "Transfer gains more with wrong labels",
        "gain",
        "final",
        ("transfer, noisy", VANILLA),
        ("vanilla, noisy", TRANSFER),
    ),
)
