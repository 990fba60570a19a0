"""Which setting of a camera would let it rest while nothing moves."""

from stream.cameras import Camera
from stream.capture.quiet import MAX_KEPT_S, Encoding
from stream.scenes import NORMAL_INTERVAL_S

B_FRAMES = "Turn off B-frames in the camera's video settings."
KEYFRAMES = "Set the camera to a keyframe every 2 s, and turn off smart codecs and intra refresh."
CODEC = "Set the camera to H.264, or give Doorpost its substream."
RESTLESS = (
    "Something keeps moving in the picture, such as leaves or traffic. "
    "Draw a zone that leaves it out."
)
SUBSTREAM_DOWN = "Check the camera and the substream's address: the substream sends no picture."
SUBSTREAM_LATE = "Set the camera to H.264: its substream does not show movement in time."
SUBSTREAM_FROZEN = (
    "Set the substream to a keyframe every 2 s, or restart the camera: "
    "the substream sends the same picture over and over."
)
SUBSTREAM_DIFFERS = "Check the substream's address: it shows another picture than the main stream."


def saving(camera: Camera, encoding: Encoding) -> str | None:
    """What to change in the way that the camera encodes its video, if anything."""
    if not camera.may_rest:
        return None
    if encoding.has_b_frames:
        return B_FRAMES
    if encoding.keyframe_interval_s > MAX_KEPT_S:
        return KEYFRAMES
    if camera.substream:
        return None
    if encoding.codec != "h264":
        return CODEC
    # A look needs a packet that is no keyframe.
    return KEYFRAMES if encoding.keyframe_interval_s < NORMAL_INTERVAL_S else None
