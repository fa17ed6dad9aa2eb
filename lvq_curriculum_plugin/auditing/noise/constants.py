"""Every constant of the noise model, with its meaning.

The beliefs were set by hand while looking at the benchmark sets, with planted and with
real errors.
"""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class NoisePrior:
    """What is believed before the labels are read.

    Attributes:
        share_offset: The link reads log(share + this), so that it does not tell smaller
            shares apart. The larger it is, the sooner light noise passes for overlap.
        two_class_offset: The same between two classes, where a steeper link would
            take one-way noise for overlap.
        least_share: A probability below this is read as this.
        slope_spread: The deviation of the link's first slope, in log-odds for one
            deviation of the scores. It is wide, and only keeps the slope finite.
        second_slope_spread: The same for the slope on the scores that do not level
            off, which add to the others.
        bias_spread: The deviation of a class's bias, times √K. Among many classes,
            free biases would explain the wrong labels away.
        mixing_spread: The deviation of an entry of the mixing matrix, times √K. The
            smaller, the sooner two classes' overlap is taken for noise between them.
        least_skill: The log-likelihood that scores must gain over the class sizes
            before any label is doubted. Random scores seldom gain as much.
        most_odds: No wrong label is more than this times as likely as the right one.
        negligible_rate: Rates below this lose weight, since they hardly differ from no
            noise. That hypothesis has the weight 1.
        usual_rate: The weight of uniform noise falls by a factor e over this much rate.
        low_rate_weight: Its weight for a unit of rate, near the rate 0.
        high_rate_weight: The weight that it keeps at any rate.
        one_way_weight: The weight, for a unit of rate, of each direction of noise
            between two classes.
        back_flow: One-way noise runs back with this share of its odds, so that no
            label is beyond doubt.
        plateau_share: One-way noise shows as a plateau on this share of the class that
            loses labels: its most typical rows have its label as often as any could.
        plateau_slack: Their share of its label may fall short of that by this part.
        plateau_deviations: The classes are taken to overlap if it falls shorter by this
            many standard errors, times the class's share of the labels. The rarer an
            outcome, the more seldom is it certain on any row.
        least_deviations: The standard errors that are needed however rare it is.
        minority_share: Only a class with less than this share of the labels is tested.
        pairs_weight: The weight, for a unit of rate, of noise between some pairs of
            many classes.
        pair_cost: The log-likelihood that a pair must gain to be among those, besides
            a term for the number of pairs that it was picked from.
        chance_if_apart: Classes lie apart if the likeliest has this mean chance.
        overwhelming_lead: Where they do not, noise between pairs needs these log-odds
            against next to no noise.
        surest_share: The share of the rows on which a skilled teacher is expected to
            be nearly always right, so that labels against it there are noise.
        surest_error: How often it is usually wrong on them.
        surest_weight: How strongly that is believed.
        class_error: How often it is usually wrong on that share of each class.
        class_weight: How strongly that is believed.
        full_skill: With less gain in log-likelihood than this, both beliefs are weaker
            in proportion. That protects a rare class which the teacher hardly finds.
        cluster_gap: Two classes are far apart if this many deviations lie between the
            centres of their scores.
        cluster_rows: A cluster's deviation is measured only from this many rows.
        cluster_allowance: Of the log-odds that Gaussian clusters give against a far
            class, this much is waived, as real tails are heavy.
        cluster_limit: The rest is capped at this, which is more than a bias can undo.
        cluster_lead: The log-odds that far classes do not overlap.
        verified_slip: The share of verified labels that the link need not explain.
            People check the rows that look odd, which must not flatten it. The share
            falls to 0 as more of the rows are verified.
    """

    share_offset: float = 0.04
    two_class_offset: float = 0.2
    least_share: float = 1e-4
    slope_spread: float = 5.0
    second_slope_spread: float = 2.0
    bias_spread: float = 7.0
    mixing_spread: float = 0.25
    least_skill: float = 4.0
    most_odds: float = 0.9
    negligible_rate: float = 0.02
    usual_rate: float = 0.07
    low_rate_weight: float = 100.0
    high_rate_weight: float = 0.3
    one_way_weight: float = 0.5
    back_flow: float = 0.02
    plateau_share: float = 0.5
    plateau_slack: float = 0.05
    plateau_deviations: float = 15.0
    least_deviations: float = 2.0
    minority_share: float = 0.25
    pairs_weight: float = 0.4
    pair_cost: float = 2.0
    chance_if_apart: float = 0.84
    overwhelming_lead: float = 20.0
    surest_share: float = 0.1
    surest_error: float = 0.02
    surest_weight: float = 1.5
    class_error: float = 0.1
    class_weight: float = 1.0
    full_skill: float = 25.0
    cluster_gap: float = 4.0
    cluster_rows: int = 5
    cluster_allowance: float = 4.0
    cluster_limit: float = 24.0
    cluster_lead: float = 5.0
    verified_slip: float = 0.3


@dataclass(frozen=True)
class Effort:
    """How much work the fit takes. These trade time for precision.

    Attributes:
        low_rates: The first rates at which each form of noise is tried.
        rate_step: The step between the rates after those.
        highest_rate: Where they end.
        hopeless: A form's higher rates are skipped once the log-likelihood has fallen
            this far below its best. A rough fit also skips a form so far behind.
        least_weight: Hypotheses of less posterior weight are dropped.
        usual_cells: The sample has this many rows times classes, or more if that would
            leave the rarest class with too few.
        rows_of_rarest: How many the rarest class should have.
        most_rows: The sample's limit in rows.
        most_cells: Its limit in rows times classes.
        least_class_rows: Whatever that limit, it has this many rows a class.
        rows_a_mixing_entry: The mixing matrix is fitted given this many rows an entry.
        most_coupled_classes: Among more classes, the work for each pair of them is left
            out: the clusters, and how the biases bend the likelihood together.
        rows_for_pairs: Pairs are looked for given this many rows a class.
        candidates: How many of each class's commonest wrong labels are tried as pairs.
        first_odds: The odds of a wrong label from which a form's fit starts.
        most_steps: The limit on the steps of one fit.
        tolerance: A fit ends when a step would gain less log-likelihood than this.
        is_rough: Whether the sample leaves rows out. Its own luck then counts for far
            more than the last steps of a fit.
        rough_steps: What then stands for ``most_steps``.
        rough_tolerance: What then stands for ``tolerance``.
        longest_step: No Newton step changes a parameter by more than this.
        step_lengths: The shares of a Newton step that are tried in turn.
        damping: The curvature that is added for each bias, since only their
            differences are fixed by the labels.
        second_round_rate: The teacher learns again if the noise rate is above this.
        second_round_loss: Its new scores are used unless they lose more
            log-likelihood than this.
    """

    low_rates: tuple[float, ...] = (0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075)
    rate_step: float = 0.035
    highest_rate: float = 0.8
    hopeless: float = 10.0
    least_weight: float = 2e-3
    usual_cells: int = 80_000
    rows_of_rarest: int = 110
    most_rows: int = 10_000
    most_cells: int = 1_000_000
    least_class_rows: int = 2
    rows_a_mixing_entry: int = 2
    most_coupled_classes: int = 128
    rows_for_pairs: int = 12
    candidates: int = 5
    first_odds: float = 0.05
    most_steps: int = 60
    tolerance: float = 0.01
    is_rough: bool = False
    rough_steps: int = 25
    rough_tolerance: float = 0.3
    longest_step: float = 2.0
    step_lengths: tuple[float, ...] = (1.0, 0.4, 0.1)
    damping: float = 0.15
    second_round_rate: float = 0.02
    second_round_loss: float = 3.0

    def roughly(self) -> Self:
        """Return the effort for a sample that leaves rows out."""
        steps, tolerance = self.rough_steps, self.rough_tolerance
        return replace(self, is_rough=True, most_steps=steps, tolerance=tolerance)


@dataclass(frozen=True)
class NoiseSettings:
    """The beliefs and the effort of one audit."""

    prior: NoisePrior = NoisePrior()
    effort: Effort = Effort()


USUAL = NoiseSettings()
QUICK = NoiseSettings(
    effort=Effort(
        usual_cells=20_000, most_cells=30_000, tolerance=0.1, second_round_rate=1.0
    )
)
"""For work that a fit does on the side: a smaller sample, and no second round."""
