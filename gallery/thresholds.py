"""The score that a face needs for a name. Cameras, enrolment and swaps all use this formula."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.packs.impostor_curve import TAIL_STEEPENING, ImpostorCurve, sigmas

MAX_SITE_SHIFT = 0.2


@dataclass(frozen=True)
class SiteShift:
    """How much higher than the pack's curve a site's enrolled people score against each other."""

    people: int = 0
    """How many it was measured on."""
    median: float = 0
    per_sigma: float = 0
    """How the shift grows towards rarer scores, for each standard deviation."""

    def at(self, rate: float) -> float:
        """The shift of the score that this share of pairs exceed. It never lowers a threshold."""
        # No site has the pairs to measure so far out, so this takes the curve's own caution.
        shift = (self.median + self.per_sigma * sigmas(rate)) * TAIL_STEEPENING
        return min(max(shift, 0), MAX_SITE_SHIFT)


NO_SHIFT = SiteShift()

ThresholdFor = Callable[[ImpostorCurve, int, SiteShift], float]
"""Gives the threshold for a pack's curve, and a site's number of templates and shift."""


class ThresholdRule:
    """The part of a scene that sets its threshold. `stream.scenes.Scene` holds the values."""

    false_match_rate: float
    """The share of strangers who may get a name."""
    min_gallery: int
    """A smaller gallery counts as this large, because strangers filmed by one poor camera look
    more alike than the impostor curve says."""
    threshold: float | None
    """A fixed score, in place of `false_match_rate`."""

    def threshold_for(
        self,
        curve: ImpostorCurve,
        templates: int,
        site: SiteShift = NO_SHIFT,
        *,
        round_number: int = 1,
        camera_shift: float = 0,
    ) -> float:
        """The threshold for a face's first round of attempts, or for a later one.

        Round n gets 1/n² of the false match rate. That sum is finite, so a stranger cannot win a
        name by standing there for long enough.

        `camera_shift` is how much higher than the curve a camera's strangers were measured to
        score. The site's shift measures the same crowd, and `min_gallery` guesses at it, so the
        strictest of the three counts.
        """
        rate = self._rate_per_comparison(templates)
        first = curve.score_at(rate)
        rise = curve.score_at(rate / round_number**2) - first
        if self.threshold is not None:
            return self.threshold + rise
        true_rate = self.false_match_rate / max(templates, 1)
        measured = curve.score_at(true_rate) + max(site.at(true_rate), camera_shift)
        return max(first, measured) + rise

    def extrapolated(self, curve: ImpostorCurve, templates: int) -> bool:
        """Whether the threshold lies past the measured end of the curve."""
        rate = self._rate_per_comparison(templates)
        return self.threshold is None and rate < curve.supported_rate

    def _rate_per_comparison(self, templates: int) -> float:
        """A face is compared with every template, so they share the false match rate."""
        return self.false_match_rate / max(templates, self.min_gallery)
