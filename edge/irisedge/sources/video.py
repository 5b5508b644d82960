"""Video decoding, with PyAV, which exposes the timestamps and the errors that OpenCV's reader hides."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from irisedge.core.arrays import GrayImage
from irisedge.core.frame import Frame
from irisedge.errors import SourceError
from irisedge.sources.grayscale import check_size, convert_to_gray

# FFmpeg detects a format by content. Playlists, which would open other files or URLs, are left out.
_DEMUXERS = "asf,avi,flv,h264,hevc,jpeg_pipe,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,yuv4mpegpipe"
_UNTIMED_DEMUXERS = ("h264", "hevc", "jpeg_pipe", "mjpeg")  # whose timestamps FFmpeg would invent
_UNDECODABLE_MESSAGE = "not a video that can be decoded"
_DURATION_TOLERANCE_FRAMES = 2  # a container need not store how long its last frame is shown


class VideoDecoder:
    """Decodes a container's video stream, skipping damaged packets, and checks afterwards that it was complete."""

    def __init__(self, container: InputContainer) -> None:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or not stream.cctx:
            raise SourceError(_UNDECODABLE_MESSAGE)
        check_size(stream.cctx.width, stream.cctx.height)
        stream.cctx.thread_type = "AUTO"  # decodes several frames at once
        self._container = container
        self._stream = stream
        self._frame_count = 0
        self._damaged_count = 0
        self._is_last_packet_partial = False
        self._start_s = 0.0  # negative if an audio encoder's delay precedes time 0
        self._end_s = 0.0  # of any stream, because audio may outlast the video
        self._previous_frame_s: float | None = None
        self._max_frame_duration_s = 0.0

    def decode_frames(self) -> Iterator[av.VideoFrame]:
        """Yield the frames in presentation order; then raise SourceError if any is missing."""
        for packet in self._container.demux():
            if packet.size:  # the empty packets at the end flush the decoders
                self._record_packet(packet)
            if packet.stream is not self._stream:
                continue
            for frame in self._decode_packet(packet):
                self._record_frame(frame)
                yield frame
        self._check_completeness()

    def _decode_packet(self, packet: "av.Packet[av.stream.Stream]") -> list[av.VideoFrame]:
        """Return the intact frames that `packet` completes. The decoder marks a frame that it had to patch."""
        if packet.is_corrupt:
            self._record_damage()
            return []
        try:
            frames = self._stream.decode(packet)
        except av.InvalidDataError:
            self._record_damage()
            return []
        if any(frame.is_corrupt for frame in frames):
            self._record_damage()
        return [frame for frame in frames if not frame.is_corrupt]

    def _record_damage(self) -> None:
        if self._frame_count:  # a stream that was cut between key frames starts with undecodable packets
            self._damaged_count += 1

    def _record_packet(self, packet: "av.Packet[av.stream.Stream]") -> None:
        self._is_last_packet_partial = packet.is_corrupt
        timestamp = packet.dts if packet.pts is None else packet.pts
        if timestamp is not None:
            tick_s = float(packet.time_base)
            self._start_s = min(self._start_s, timestamp * tick_s)
            self._end_s = max(self._end_s, (timestamp + (packet.duration or 0)) * tick_s)

    def _record_frame(self, frame: av.VideoFrame) -> None:
        self._frame_count += 1
        if frame.time is None:
            return
        if self._previous_frame_s is not None:
            self._max_frame_duration_s = max(self._max_frame_duration_s, frame.time - self._previous_frame_s)
        self._previous_frame_s = frame.time

    def _check_completeness(self) -> None:
        if not self._frame_count:
            raise SourceError(_UNDECODABLE_MESSAGE)
        if self._is_last_packet_partial or self._ends_before_declared_duration():
            raise SourceError(f"the video ends early, after {self._frame_count} frames")
        if self._damaged_count:
            raise SourceError(f"damaged video: {self._damaged_count} of its frames cannot be decoded")

    def _ends_before_declared_duration(self) -> bool:
        if self._container.duration is None or self._container.duration_estimation_method != "stream":
            return False
        frame_duration_s = self._max_frame_duration_s or 1 / float(self._stream.guessed_rate or 1)
        missing_s = self._container.duration / av.time_base - (self._end_s - self._start_s)
        return missing_s > _DURATION_TOLERANCE_FRAMES * frame_duration_s


def read_video(path: Path) -> Iterator[Frame]:
    """Yield each frame of the video at `path` in grayscale, as displayed, with its `timestamp_ns` if it has one.

    Raises:
        SourceError: The video is undecodable or too large; or, after its readable frames, it is truncated or damaged.
    """
    with _open_container(path) as container:
        is_timed = container.format.name not in _UNTIMED_DEMUXERS
        reformatter = VideoReformatter()
        try:
            for frame in VideoDecoder(container).decode_frames():
                check_size(frame.width, frame.height)
                pixels = reformatter.reformat(frame, format=_select_pixel_format(frame), threads=1).to_ndarray()
                timestamp_ns = round(frame.time * 1e9) if is_timed and frame.time is not None else None
                yield Frame(_apply_display_matrix(convert_to_gray(pixels), frame), timestamp_ns)
        except av.FFmpegError as error:
            raise SourceError(f"damaged video: {error.strerror}") from None


def _open_container(path: Path) -> InputContainer:
    if not path.stat().st_size:
        raise SourceError("the file is empty")
    try:
        # The prefix keeps a name with a colon from being read as a URL.
        return av.open(f"file:{path}", "r", container_options={"format_whitelist": _DEMUXERS})
    except PermissionError:
        raise
    except av.FFmpegError:
        raise SourceError(_UNDECODABLE_MESSAGE) from None


def _select_pixel_format(frame: av.VideoFrame) -> str:
    if frame.format.name.startswith("gray16"):  # may hold 10 or 12 bits, like a 16-bit image
        return "gray16le"
    return "gray" if frame.format.name.startswith("gray") else "rgb24"


def _apply_display_matrix(gray: GrayImage, frame: av.VideoFrame) -> GrayImage:
    """Phones store their sensor's pixels, and a matrix that rotates or mirrors them for display."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return gray
    matrix = np.frombuffer(bytes(side_data), np.int32).reshape(3, 3)
    (x_from_x, y_from_x), (x_from_y, y_from_y) = matrix[:2, :2].tolist()
    if abs(x_from_y) > abs(x_from_x):
        return _flip_axes(gray.T, x_from_y < 0, y_from_x < 0)
    return _flip_axes(gray, x_from_x < 0, y_from_y < 0)


def _flip_axes(gray: GrayImage, flip_x: bool, flip_y: bool) -> GrayImage:
    if flip_x:
        gray = np.fliplr(gray)
    if flip_y:
        gray = np.flipud(gray)
    return np.ascontiguousarray(gray)
