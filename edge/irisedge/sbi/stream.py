"""STREAM: the kiosk's preview, with the scores drawn below it, as Motion JPEG."""

import asyncio
import io
import textwrap
from collections.abc import Sequence

from aiohttp import web
from msgspec.structs import replace
from PIL import Image, ImageDraw, ImageFont, ImageOps

from irisedge.sbi.capture import create_parameters
from irisedge.sbi.client import ApiClient, CaptureStatus, Side
from irisedge.sbi.errors import SbiError

BOUNDARY = "--BoundaryString"  # MOSIP's clients expect it both as the parameter and as the whole delimiter line
CONTENT_TYPE = f"multipart/x-mixed-replace; boundary={BOUNDARY}"
FRAME_INTERVAL_SECONDS = 0.1
PREVIEW_TIMEOUT_SECONDS = 30  # of one preview on the device, which may shorten it for the illuminator
RETRY_INTERVAL_SECONDS = 1
PREVIEW_SIZE = (400, 300)
CAPTION_HEIGHT = 64
CAPTION_LINE_LENGTH = 48
FONT_SIZE = 15


class PreviewStream:
    """One client's stream. Frames go out at a constant rate, whatever the device does meanwhile."""

    def __init__(self, client: ApiClient, sides: Sequence[Side]) -> None:
        self._client = client
        self._sides = sides
        self._stopped = asyncio.Event()
        self._font = ImageFont.load_default(FONT_SIZE)
        self._frame = self._render_frame(b"", "starting")

    def stop(self) -> None:
        """Make `run` return."""
        self._stopped.set()

    async def run(self, response: web.StreamResponse, timeout_seconds: float) -> None:
        """Write frames to the prepared `response` until `stop` is called, the client leaves or the timeout passes."""
        tasks = [
            asyncio.create_task(self._write_frames(response)),
            asyncio.create_task(self._run_previews()),
            asyncio.create_task(self._stopped.wait()),
        ]
        try:
            done, _ = await asyncio.wait(tasks, timeout=timeout_seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        for task in done:
            task.result()

    async def _write_frames(self, response: web.StreamResponse) -> None:
        while True:
            header = f"{BOUNDARY}\r\nContent-Type: image/jpeg\r\nContent-Length: {len(self._frame)}\r\n\r\n"
            try:
                await response.write(header.encode() + self._frame + b"\r\n")
            except ConnectionError:
                return
            await asyncio.sleep(FRAME_INTERVAL_SECONDS)

    async def _run_previews(self) -> None:
        """Run one preview after another on the device. While it refuses, show the reason."""
        parameters = replace(create_parameters(self._sides, PREVIEW_TIMEOUT_SECONDS), preview=True)
        while True:
            try:
                async with self._client.run_capture(parameters) as status:
                    while status.state == "running":
                        await asyncio.sleep(FRAME_INTERVAL_SECONDS)
                        preview = await self._client.fetch_preview()
                        status = await self._client.fetch_status(status.id)
                        self._frame = self._render_frame(preview, self._format_caption(status))
            except SbiError as error:
                self._frame = self._render_frame(b"", str(error))
            await asyncio.sleep(RETRY_INTERVAL_SECONDS)

    def _format_caption(self, status: CaptureStatus) -> str:
        scores = [f"{side} {status.best[side].score if side in status.best else '-'}" for side in self._sides]
        caption = f"score: {', '.join(scores)}"
        return f"{caption}; guidance: {status.instruction.replace('_', ' ')}" if status.instruction else caption

    def _render_frame(self, preview_jpeg: bytes, caption: str) -> bytes:
        """Return a JPEG of `preview_jpeg`, which may be empty, above `caption`."""
        width, height = PREVIEW_SIZE
        frame = Image.new("RGB", (width, height + CAPTION_HEIGHT))
        if preview_jpeg:
            frame.paste(ImageOps.pad(Image.open(io.BytesIO(preview_jpeg), formats=["JPEG"]), PREVIEW_SIZE))
        text = textwrap.fill(caption, CAPTION_LINE_LENGTH, max_lines=3)
        ImageDraw.Draw(frame).text((8, height + 4), text, fill="white", font=self._font)
        buffer = io.BytesIO()
        frame.save(buffer, "JPEG", quality=85)
        return buffer.getvalue()
