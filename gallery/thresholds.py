"""The score that a face needs for a name. Cameras, enrolment and swaps all use this formula."""

from collections.abc import Callable

from engine.packs.impostor_curve import ImpostorCurve

ThresholdFor = Callable[[ImpostorCurve, int], float]
"""Gives the threshold for a pack's curve and the number of templates at a site."""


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
        self, curve: ImpostorCurve, templates: int, round_number: int = 1, shift: float = 0
    ) -> float:
        """The threshold for a face's first round of attempts, or for a later one.

        Round n gets 1/n² of the false match rate. That sum is finite, so a stranger cannot win a
        name by standing there for long enough.

        `shift` is how much higher than the curve a camera's strangers were measured to score.
        `min_gallery` is a guess at the same thing, so the stricter of the two counts.
        """
        rate = self._rate_per_comparison(templates)
        first = curve.score_at(rate)
        rise = curve.score_at(rate / round_number**2) - first
        if self.threshold is not None:
            return self.threshold + rise
        measured = curve.score_at(self.false_match_rate / max(templates, 1)) + shift
        return max(first, measured) + rise

    def extrapolated(self, curve: ImpostorCurve, templates: int) -> bool:
        """Whether the threshold lies past the measured end of the curve."""
        rate = self._rate_per_comparison(templates)
        return self.threshold is None and rate < curve.supported_rate

    def _rate_per_comparison(self, templates: int) -> float:
        """A face is compared with every template, so they share the false match rate."""
        return self.false_match_rate / max(templates, self.min_gallery)
