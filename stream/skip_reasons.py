"""For each reason why a face is never seen well, what an installer can change."""

from engine.faces.quality import Flaw

TOO_BRIEF = "too_brief"
MOTIONLESS = "motionless"
SKIP_CURES: dict[str, str] = {
    Flaw.TOO_SMALL: "Zoom in, move the camera closer, or use its main stream.",
    Flaw.TURNED_AWAY: "Mount it lower, or more in line with the way that people walk.",
    Flaw.BLURRED: "Use a faster shutter, more light or a higher bit rate, and check the focus.",
    Flaw.DARK: "Light faces from the front, or turn on wide dynamic range.",
    Flaw.UNCLEAR: "Faces are partly hidden, or cut off by the edge. Aim where nothing blocks them.",
    TOO_BRIEF: "Faces are in good view too briefly. Aim further along people's path.",
    MOTIONLESS: "A portrait or poster hangs in view. It does no harm, and a zone can leave it out.",
}
