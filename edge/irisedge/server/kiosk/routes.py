"""The routes of the subject's page and the operator's console."""

from pathlib import Path

from aiohttp import web

from irisedge.acquisition.messages import load_messages
from irisedge.server.api.errors import ApiError
from irisedge.server.api.messages import create_json_response
from irisedge.server.auth import AccessControl
from irisedge.server.kiosk.console import Console
from irisedge.server.kiosk.history import AttemptHistory
from irisedge.server.kiosk.preview import Preview
from irisedge.server.kiosk.screen import ScreenController
from irisedge.server.worker import CaptureWorker

_STATIC_DIRECTORY = Path(__file__).with_name("static")


class KioskRoutes:
    def __init__(self, worker: CaptureWorker, access: AccessControl) -> None:
        self._worker = worker
        self._access = access
        self._messages = load_messages(worker.config.kiosk)
        self._preview = Preview()
        self._screen = ScreenController(worker)
        history = AttemptHistory()
        self._console = Console(worker, history)
        worker.listeners += [self._preview, self._screen, history]

    def get_routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/", self._get_kiosk_page),
            web.get("/operator", self._get_console_page),
            web.static("/page", _STATIC_DIRECTORY),
            web.get("/words.json", self._get_messages),
            web.get("/api/screen", self._get_screen_state),
            web.post("/api/screen/start", self._start_capture),
            web.post("/api/screen/cancel", self._cancel_capture),
            web.get("/api/preview", self._get_preview),
            web.get("/api/operator", self._get_console_state),
        ]

    async def _get_kiosk_page(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC_DIRECTORY / "kiosk.html")

    async def _get_console_page(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC_DIRECTORY / "operator.html")

    async def _get_messages(self, request: web.Request) -> web.Response:
        return create_json_response(self._messages)

    async def _get_screen_state(self, request: web.Request) -> web.Response:
        self._access.require_role(request, "display")
        return create_json_response(self._screen.get_state())

    async def _start_capture(self, request: web.Request) -> web.Response:
        self._access.require_role(request, "display")
        if not self._worker.is_self_service:
            raise ApiError(403, "no_recipient", "without `records.recipients`, only the API starts captures")
        self._worker.start_self_service_job("screen")
        return web.Response(status=202)

    async def _cancel_capture(self, request: web.Request) -> web.Response:
        """The subject may withdraw from any capture, whoever started it."""
        self._access.require_role(request, "display")
        job = self._worker.current_job
        if job is None or not self._worker.cancel_job(job):
            raise ApiError(404, "no_such_capture", "no capture is running")
        return web.Response(status=202)

    async def _get_preview(self, request: web.Request) -> web.Response:
        self._access.require_role(request, "display")
        jpeg = self._preview.encode_jpeg()
        return web.Response(body=jpeg, content_type="image/jpeg") if jpeg else web.Response(status=204)

    async def _get_console_state(self, request: web.Request) -> web.Response:
        self._access.require_role(request, "display")
        return create_json_response(self._console.get_state())
