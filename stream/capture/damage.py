"""Decodes packets, and tells which were damaged. Left alone, FFmpeg hides most damage in H.265."""

import re
from contextlib import suppress
from typing import cast

import av

from stream.capture.timeline import Packet

START_CODE = b"\x00\x00\x01"
H265_SLICE = re.compile(START_CODE + rb"[\x00-\x3f]")

LOSS_PACKETS = 2
"""A container that has lost data flags a packet up to this many before the first one after it."""


class DamageWatch:
    """Set it up before the decoder's first packet."""

    def __init__(self, decoder: av.VideoCodecContext, *, is_live: bool) -> None:
        self._decoder = decoder
        self._until_loss = 0
        self._is_h265 = decoder.name == "hevc"
        has_start_codes = not decoder.extradata or decoder.extradata.startswith(b"\x00\x00")
        self._is_strict = is_live and self._is_h265 and has_start_codes
        if self._is_h265:
            decoder.options |= {"flags": "+output_corrupt"}
        if self._is_strict:
            decoder.options |= {"err_detect": "explode"}

    def follows_loss(self, packet: Packet) -> bool:
        """Whether the container has lost data that this packet needs. Call it for every packet.

        A keyframe needs none, so the seam of two files that were joined is no damage.
        """
        follows = self._until_loss == 1 and not packet.is_keyframe and packet.size > 0
        self._until_loss = 0 if packet.is_keyframe else max(self._until_loss - 1, 0)
        if packet.is_corrupt and not self._until_loss:
            self._until_loss = LOSS_PACKETS
        return follows

    def decode(self, packet: Packet) -> tuple[list[av.VideoFrame], bool]:
        """The frames that the packet completes, and whether there was damage."""
        try:
            av_frames = self._decode_past_bad_headers(packet)
        except av.InvalidDataError:
            return [], True
        is_damaged = any(each.is_corrupt for each in av_frames)
        # H.264 patches a damaged frame up. H.265 draws it on grey, for want of an earlier one.
        if self._is_h265:
            av_frames = [each for each in av_frames if not each.is_corrupt]
        return av_frames, is_damaged

    def _decode_past_bad_headers(self, packet: Packet) -> list[av.VideoFrame]:
        """A strict decoder drops a packet at its first flaw. But many cameras put malformed data of
        their own before a sound picture, so such a packet gets another chance, piece by piece."""
        try:
            return self._decoder.decode(packet)
        except av.InvalidDataError:
            data = bytes(packet)
            first_slice = H265_SLICE.search(data) if self._is_strict else None
            headers = data[: first_slice.start()].split(START_CODE)[1:] if first_slice else None
            if not first_slice or not headers:
                raise
        av_frames = []
        for header in headers:
            with suppress(av.InvalidDataError):
                av_frames += self._decoder.decode(_like(packet, START_CODE + header))
        return av_frames + self._decoder.decode(_like(packet, data[first_slice.start() :]))


def _like(packet: Packet, data: bytes) -> Packet:
    piece = cast("Packet", av.Packet(len(data)))  # with the padding that a decoder needs
    piece.update(data)
    piece.pts, piece.dts, piece.opaque = packet.pts, packet.dts, packet.opaque
    if packet.time_base:
        piece.time_base = packet.time_base
    return piece
