"""What an installer can do about each failure of a camera.

The console shows these too, so they name no key and no command.
"""

UNKNOWN_HOST = "Check how its name is spelt, or give its IP address."
UNREACHABLE = "Check its address, its power and its network cable."
PORT_CLOSED = (
    "If the camera is starting, wait. "
    "Otherwise check the address and port, and that streaming is switched on in the camera."
)
NO_ANSWER = "Check its address and port, its power, and that no firewall is in the way."
MUTE = (
    "It is on the network, but stays silent. Restart it, and check that this is its port for "
    "video, and that it does not have too many viewers."
)
NO_UDP = (
    "Let UDP from the camera through the firewall. Behind NAT or in a container, use the host's "
    "network, or set the camera to RTSP over TCP."
)
STILL = (
    "Give the address of the camera's video stream. If this is its only one, restart the camera."
)
NOT_A_STREAM = (
    "Check that the address, with its port, is that of the camera's video stream "
    "and not of its web page."
)
WRONG_PATH = "Look up the stream's address for this make of camera, and correct it."
# Before version 9.1, FFmpeg sends no login at all to a camera that prefers a digest of SHA-256.
LOGIN = (
    "Correct its username and password. "
    "If they are right, set the camera's digest authentication to MD5 alone."
)
TURNED_DOWN = (
    "Check the stream's address, that the stream is switched on, "
    "and that the camera does not have too many viewers."
)
TLS_PORT = "Check that this is the camera's port for encrypted video."
CERTIFICATE = (
    "Check that the certificate has not expired, and that its name and its authority are those "
    f"that the camera's settings expect. {TLS_PORT}"
)
CODEC = "In the camera, set the stream to H.264, without encryption or a smart codec."
STOPPED = (
    "It has sent video before, so its address is right. If it does not come back, "
    "check its power and network, and that its stream is still switched on."
)
HELD_UP = (
    "The network or this server is too slow. "
    "Use a cable in place of Wi-Fi, or lower the camera's bit rate."
)
NO_FILE = "Check that it exists, and that Doorpost may read it."
BAD_FILE = "Check that the recording plays in a video player."
NO_INDEX = (
    "Its recording or its copying was cut short. Export it again, or repair it with a tool such "
    "as untrunc."
)
FILE_ENDED = "A recording is played only once. Restart Doorpost to play it again."
INTERNAL = "If this lasts, check that the server's disk has room, and restart Doorpost."
NO_ONVIF = "Choose its make, or check its address and that ONVIF is switched on in the camera."
ONVIF_LOGIN = (
    "Correct its username and password. "
    "If they are right, the camera has separate logins for ONVIF: choose its make instead."
)

DOUBT_THE_ADDRESS = {UNREACHABLE, PORT_CLOSED, NO_ANSWER, NOT_A_STREAM, WRONG_PATH, TURNED_DOWN}
"""For a camera that has sent video from its address, STOPPED takes their place."""
