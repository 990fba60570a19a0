"""The default scene's threshold, by which look-alikes and candidate models are judged too."""

from engine.packs.impostor_curve import ImpostorCurve

FALSE_MATCH_RATE = 1e-3
MIN_GALLERY = 200


def door_threshold(curve: ImpostorCurve, templates: int) -> float:
    return curve.score_at(FALSE_MATCH_RATE / max(templates, MIN_GALLERY))
