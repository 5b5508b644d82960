"""Assemble the gateway, and run it."""

import logging
import socket
from collections.abc import AsyncIterator, Callable

from aiohttp import web

from irisedge.sbi.gateway import Gateway
from irisedge.sbi.transport import CLIENT_TIMEOUT_SECONDS, MAX_BODY_BYTES, RequestGuard

logger = logging.getLogger(__name__)

SHUTDOWN_TIMEOUT_SECONDS = 0.2  # after which running requests are cancelled, and their captures with them


def run_gateway(
    gateway: Gateway, guard: RequestGuard, listening_socket: socket.socket, on_listening: Callable[[], None]
) -> None:
    """Serve on `listening_socket` until SIGINT or SIGTERM. aiohttp must be using its Python parser."""

    async def connect_client(application: web.Application) -> AsyncIterator[None]:
        async with gateway.client:
            identity = await gateway.fetch_identity()
            logger.info("status: %s%s", identity.status, f" ({identity.error})" if identity.error else "")
            yield

    application = web.Application(middlewares=[guard.check_request], client_max_size=MAX_BODY_BYTES)
    application.add_routes(gateway.get_routes())
    application.on_response_prepare.append(guard.add_headers)
    application.cleanup_ctx.append(connect_client)
    web.run_app(
        application,
        sock=listening_socket,
        handler_cancellation=True,  # a client that disconnects cancels its capture
        keepalive_timeout=CLIENT_TIMEOUT_SECONDS,
        shutdown_timeout=SHUTDOWN_TIMEOUT_SECONDS,
        access_log=None,
        print=lambda _: on_listening(),
    )
