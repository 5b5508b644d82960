"""`/healthz` and `/metrics`, which need no token."""

import asyncio

import msgspec
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from irisedge.server.api.messages import create_json_response
from irisedge.server.metrics import Metrics
from irisedge.server.worker import CaptureWorker


class HealthStatus(msgspec.Struct, frozen=True):
    """The body of `/healthz`. Each component is "ok", or its fault."""

    healthy: bool
    camera: str  # including its illuminator
    storage: str
    wait_seconds: int  # until the illuminator's budget admits a capture; like a running capture, it is no fault


class MonitoringRoutes:
    def __init__(self, worker: CaptureWorker) -> None:
        self._readiness = worker.readiness
        self._metrics = Metrics(worker)
        worker.listeners.append(self._metrics)

    def get_routes(self) -> list[web.RouteDef]:
        return [
            web.get("/healthz", self._get_health),
            web.get("/metrics", make_aiohttp_handler(self._metrics.registry)),
        ]

    async def _get_health(self, request: web.Request) -> web.Response:
        storage_fault = await asyncio.to_thread(self._readiness.check_storage)
        camera_fault = self._readiness.camera_fault
        status = HealthStatus(
            healthy=not (camera_fault or storage_fault),
            camera=camera_fault or "ok",
            storage=storage_fault or "ok",
            wait_seconds=self._readiness.wait_seconds,
        )
        return create_json_response(status, status=200 if status.healthy else 503)
