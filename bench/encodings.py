"""Video as cameras encode it, and recordings made longer without encoding them again."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av

from engine.arrays import Pixels

CONSTANT_BITS_PER_PIXEL = 0.08


@dataclass(frozen=True)
class Encoder:
    """A camera's video settings. Like a camera, it keeps to its keyframe interval."""

    codec: str = "libx264"
    keyframe_interval_s: float = 2
    is_constant_rate: bool = False
    b_frames: int = 0

    def options(self, width: int, height: int, fps: int) -> dict[str, str]:
        own = [f"keyint={round(self.keyframe_interval_s * fps)}", "scenecut=0"]
        own += [f"bframes={self.b_frames}", "rc-lookahead=5" if self.b_frames else "rc-lookahead=0"]
        options = {"preset": "superfast"} | ({} if self.b_frames else {"tune": "zerolatency"})
        if self.is_constant_rate:
            kbps = round(CONSTANT_BITS_PER_PIXEL * width * height * fps / 1000)
            own += [f"bitrate={kbps}", f"vbv-maxrate={kbps}", f"vbv-bufsize={kbps // 4}"]
            own += ["nal-hrd=cbr" if self.codec == "libx264" else "strict-cbr=1"]
        if self.codec == "libx265":
            return options | {"x265-params": ":".join([*own, "log-level=error", "pools=none"])}
        return options | {"x264-params": ":".join([*own, "threads=1"])}


def encode(images_bgr: Iterable[Pixels], fps: int, targets: Mapping[Path, Encoder]) -> None:
    """Writes the same images to several files."""
    with ExitStack() as stack:
        streams: list[Any] = []
        for number, image_bgr in enumerate(images_bgr):
            height, width = image_bgr.shape[:2]
            for path, encoder in targets.items() if number == 0 else ():
                container = stack.enter_context(av.open(str(path), "w"))
                options = encoder.options(width, height, fps)
                streams.append(container.add_stream(encoder.codec, fps, options))
                streams[-1].width, streams[-1].height = width, height
            av_frame = av.VideoFrame.from_ndarray(image_bgr, "bgr24").reformat(format="yuv420p")
            av_frame.pts = number
            for stream in streams:
                stream.container.mux(stream.encode(av_frame))
        for stream in streams:
            stream.container.mux(stream.encode(None))


def looped(source: Path, target: Path, times: int) -> Path:
    with av.open(str(source)) as before, av.open(str(target), "w") as after:
        stream = after.add_stream_from_template(before.streams.video[0])
        packets: list[Any] = [packet for packet in before.demux(video=0) if packet.size]
        length = packets[-1].dts + packets[-1].duration
        for shift in range(0, times * length, length):
            for packet in packets:
                copy: Any = av.Packet(bytes(packet))
                copy.stream, copy.time_base = stream, packet.time_base
                copy.pts, copy.dts = packet.pts + shift, packet.dts + shift
                copy.is_keyframe = packet.is_keyframe
                after.mux(copy)
    return target
