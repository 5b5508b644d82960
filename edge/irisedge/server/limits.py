"""Connection and request limits."""

import asyncio

from aiohttp import web
from aiohttp.typedefs import Handler

MAX_CONNECTIONS = 32
MAX_BODY_BYTES = 4096
CLIENT_TIMEOUT_SECONDS = 10


class RejectedConnection(asyncio.Protocol):
    """Closes a connection as soon as it is made."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


class ConnectionLimiter:
    """Rejects connections beyond MAX_CONNECTIONS, and closes those that send no request in CLIENT_TIMEOUT_SECONDS."""

    def __init__(self) -> None:
        self._idle_timeouts: dict[web.RequestHandler, asyncio.TimerHandle] = {}

    def accept_connection(self, server: web.Server) -> asyncio.Protocol:
        """Return the protocol that handles a new connection to `server`."""
        if len(server.connections) >= MAX_CONNECTIONS:
            return RejectedConnection()
        connection = server()
        self._idle_timeouts[connection] = asyncio.get_running_loop().call_later(
            CLIENT_TIMEOUT_SECONDS, self._close_idle_connection, connection
        )
        return connection

    @web.middleware
    async def cancel_idle_timeout(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Leave a connection to aiohttp's keep-alive timeout from its first request on."""
        if timeout := self._idle_timeouts.pop(request.protocol, None):
            timeout.cancel()
        return await handler(request)

    def _close_idle_connection(self, connection: web.RequestHandler) -> None:
        del self._idle_timeouts[connection]
        connection.force_close()
