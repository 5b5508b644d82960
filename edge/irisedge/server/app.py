"""Assemble the service, and run the capture worker beside the HTTP server."""

import asyncio
import ssl
import threading
from collections.abc import Callable
from contextlib import closing

from aiohttp import web

from irisedge.config.kiosk import KioskConfig
from irisedge.errors import ConfigError
from irisedge.records.attempts import AttemptLog
from irisedge.server import systemd
from irisedge.server.api.errors import error_middleware
from irisedge.server.api.routes import CaptureRoutes
from irisedge.server.audit import AttemptLogListener
from irisedge.server.auth import AccessControl, add_security_headers
from irisedge.server.jobs import JobRegistry
from irisedge.server.kiosk.routes import KioskRoutes
from irisedge.server.limits import CLIENT_TIMEOUT_SECONDS, MAX_BODY_BYTES, ConnectionLimiter
from irisedge.server.monitoring import MonitoringRoutes
from irisedge.server.panel import PanelListener
from irisedge.server.worker import CaptureWorker

_SUPERVISION_INTERVAL_SECONDS = 0.2


async def serve(
    worker: CaptureWorker,
    access: AccessControl,
    tls_context: ssl.SSLContext | None,
    stop: threading.Event,
    on_listening: Callable[[str], None],
) -> None:
    """Run the service until `stop` is set.

    Args:
        worker: Runs in a thread of its own, and is closed on return.
        access: Authorizes each request.
        tls_context: None serves plain HTTP.
        stop: Ends the service.
        on_listening: Called with the base URL once the port is open.

    Raises:
        ConfigError: The port cannot be opened, or the translation cannot be read.
        HardwareError: A pin of the panel cannot be claimed.
    """
    config = worker.config.kiosk
    jobs = JobRegistry(config.result_seconds)
    limiter = ConnectionLimiter()
    application = web.Application(
        middlewares=[limiter.cancel_idle_timeout, error_middleware, access.check_origin], client_max_size=MAX_BODY_BYTES
    )
    application.on_response_prepare.append(add_security_headers)
    application.add_routes(CaptureRoutes(worker, access, jobs).get_routes())
    application.add_routes(KioskRoutes(worker, access).get_routes())
    application.add_routes(MonitoringRoutes(worker).get_routes())
    # No access log, because the capture ID in a path is the key to its images.
    runner = web.AppRunner(application, access_log=None, keepalive_timeout=CLIENT_TIMEOUT_SECONDS, shutdown_timeout=1)
    await runner.setup()
    attempt_log = AttemptLog.from_config(worker.config)
    with closing(AttemptLogListener(attempt_log)) as log_listener, closing(PanelListener(worker)) as panel_listener:
        worker.listeners += [log_listener, panel_listener]
        server = await _open_port(runner, limiter, config, tls_context)
        worker_task = asyncio.create_task(asyncio.to_thread(worker.run))
        try:
            on_listening(_format_base_url(server, config.host, uses_tls=tls_context is not None))
            await _supervise_worker(worker, worker_task, jobs, stop)
        finally:
            worker.close()
            await worker_task
            server.close()
            await runner.cleanup()


async def _open_port(
    runner: web.AppRunner, limiter: ConnectionLimiter, config: KioskConfig, tls_context: ssl.SSLContext | None
) -> asyncio.Server:
    http_server = runner.server
    assert http_server is not None
    try:
        return await asyncio.get_running_loop().create_server(
            lambda: limiter.accept_connection(http_server),
            config.host,
            config.port,
            ssl=tls_context,
            ssl_handshake_timeout=CLIENT_TIMEOUT_SECONDS if tls_context else None,
        )
    except OSError as error:
        raise ConfigError(f"cannot listen on {config.host}, port {config.port}: {error.strerror}") from None


def _format_base_url(server: asyncio.Server, host: str, uses_tls: bool) -> str:
    scheme = "https" if uses_tls else "http"
    url_host = f"[{host}]" if ":" in host else host
    port = server.sockets[0].getsockname()[1]
    return f"{scheme}://{url_host}:{port}"


async def _supervise_worker(
    worker: CaptureWorker, worker_task: asyncio.Task[None], jobs: JobRegistry, stop: threading.Event
) -> None:
    """Expire results, and notify systemd's watchdog while both the event loop and the worker make progress."""
    systemd.send_notification("READY=1")
    previous_heartbeat = None
    while not (stop.is_set() or worker_task.done()):
        await asyncio.sleep(_SUPERVISION_INTERVAL_SECONDS)
        jobs.remove_expired_jobs()
        current_heartbeat = worker.heartbeat
        if current_heartbeat != previous_heartbeat:
            systemd.send_notification("WATCHDOG=1")
        previous_heartbeat = current_heartbeat
