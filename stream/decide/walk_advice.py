"""The one thing that an installer should change, from how a face was seen and what came of it."""

from dataclasses import dataclass
from enum import StrEnum

from engine.faces.quality import Flaw, Limits
from stream.skip_reasons import MOTIONLESS, TOO_BRIEF


class Verdict(StrEnum):
    """What came of a face. Those from TOO_SMALL on are the reasons why a face is skipped."""

    UNDECIDED = "undecided"
    RECOGNIZED = "recognized"
    SPOOF = "spoof"
    UNKNOWN = "unknown"
    OUTSIDE_ZONE = "outside_zone"
    TOO_SMALL = Flaw.TOO_SMALL
    TURNED_AWAY = Flaw.TURNED_AWAY
    BLURRED = Flaw.BLURRED
    DARK = Flaw.DARK
    UNCLEAR = Flaw.UNCLEAR
    TOO_BRIEF = TOO_BRIEF
    MOTIONLESS = MOTIONLESS


class Cure(StrEnum):
    """Its value is the sentence that the installer reads."""

    ZOOM = "Make faces larger: zoom in, move the camera closer, or use its main stream."
    MORE_LIGHT = "Light faces from the front, or turn on the camera's wide dynamic range."
    LESS_LIGHT = "Faces are washed out. Lower the camera's exposure, or shade the spot."
    AIM = "Mount the camera lower, or more in line with the way that people walk."
    SHARPEN = "Check the camera's focus. If it is sharp, choose a faster shutter."
    UNCOVER = "Aim the camera where faces are neither covered nor cut off by the picture's edge."
    LONGER = "Aim the camera further along the path, so that faces stay in view for longer."
    ZONE = "If people who pass here should count, widen the zone to where their faces are."
    WALK = "Walk past, rather than stand still. A poster does no harm, and a zone can leave it out."
    ENROL = "Nobody is enrolled at this camera's site. Add a person with a photo, and walk again."
    TWO_PEOPLE = "This face fits two enrolled people. Check that nobody is enrolled twice."
    NEW_PHOTO = "This face came close to someone. If they are enrolled, add a recent photo of them."
    CHECK_PERSON = (
        "The picture is good, so this is right for a stranger. For someone who is enrolled, "
        "check on their page that they have a recent photo and may be recognised at this site."
    )
    REAL_PERSON = (
        "This is right for a photo. If it was a real person, light them evenly with white light, "
        "and let them pass again."
    )


@dataclass(frozen=True)
class Figures:
    """How a face was seen, as in `Quality`. The last two take landmarks, which it may lack."""

    width_px: float
    brightness: float
    turn_deg: float | None = None
    sharpness: float | None = None


@dataclass(frozen=True)
class Circumstances:
    """What bears on the advice, besides the picture."""

    nobody_enrolled: bool = False
    fits_two: bool = False
    """A view passed the threshold, but with too small a lead over the next person."""
    came_close: bool = False
    cut_short_by_zone: bool = False
    """The face was also seen outside the zone."""


GOOD_WIDTHS = 1.25
"""Faces should be this many times as wide as the scene's smallest. Narrower ones are often
missed."""
GOOD_BRIGHTNESS = (30, 225)
GOOD_TURN_SHARE = 0.85
GOOD_SHARPNESS_TIMES = 1.15

CURE_OF_VERDICT = {
    Verdict.OUTSIDE_ZONE: Cure.ZONE,
    Verdict.MOTIONLESS: Cure.WALK,
    Verdict.TOO_SMALL: Cure.ZOOM,
    Verdict.DARK: Cure.MORE_LIGHT,
    Verdict.TURNED_AWAY: Cure.AIM,
    Verdict.BLURRED: Cure.SHARPEN,
    Verdict.UNCLEAR: Cure.UNCOVER,
    Verdict.TOO_BRIEF: Cure.LONGER,
    Verdict.SPOOF: Cure.REAL_PERSON,
}


def weaknesses(figures: Figures, limits: Limits) -> dict[str, Cure]:
    """Each measure that is past its limit or near it, with its cure.

    Causes come before their symptoms. A dark face is lost while still far off, so it seems small,
    and a small one seems blurred and turned.
    """
    darkest, brightest = GOOD_BRIGHTNESS
    weak = {}
    if not darkest <= figures.brightness <= brightest:
        weak["light"] = Cure.MORE_LIGHT if figures.brightness < darkest else Cure.LESS_LIGHT
    if figures.width_px < GOOD_WIDTHS * limits.min_width_px:
        weak["size"] = Cure.ZOOM
    if figures.turn_deg and figures.turn_deg > GOOD_TURN_SHARE * limits.max_turn_deg:
        weak["angle"] = Cure.AIM
    if figures.sharpness and figures.sharpness < GOOD_SHARPNESS_TIMES * limits.min_sharpness:
        weak["focus"] = Cure.SHARPEN
    return weak


def advise(verdict: Verdict, weak: dict[str, Cure], circumstances: Circumstances) -> Cure | None:
    """The change that is most likely to help, or None if there is nothing to change.

    `weak` is from `weaknesses`.
    """
    weakest = next(iter(weak.values()), None)
    match verdict:
        case Verdict.RECOGNIZED | Verdict.UNDECIDED:
            return weakest
        case Verdict.UNKNOWN:
            return _for_unknown(weakest, circumstances)
        case Verdict.TOO_BRIEF if circumstances.cut_short_by_zone:
            return Cure.ZONE
        case Verdict.TOO_BRIEF | Verdict.UNCLEAR:
            return weakest or CURE_OF_VERDICT[verdict]
        case Verdict.TURNED_AWAY | Verdict.BLURRED | Verdict.SPOOF:
            return weak.get("light") or weak.get("size") or CURE_OF_VERDICT[verdict]
    return CURE_OF_VERDICT.get(verdict)


def _for_unknown(weakest: Cure | None, circumstances: Circumstances) -> Cure:
    if circumstances.nobody_enrolled:
        return Cure.ENROL
    if circumstances.fits_two:
        return Cure.TWO_PEOPLE
    return weakest or (Cure.NEW_PHOTO if circumstances.came_close else Cure.CHECK_PERSON)
