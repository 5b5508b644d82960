"""API errors, and the middleware that turns exceptions into error responses."""

from aiohttp import web
from aiohttp.typedefs import Handler

from irisedge.errors import ConfigError, DutyCycleExceededError, HardwareError, StorageError
from irisedge.server.jobs import BusyError


class ApiError(Exception):
    """Ends a request with the HTTP `status`, and a JSON body of a machine-readable `code` and a `message`."""

    def __init__(self, status: int, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.headers = headers


@web.middleware
async def error_middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Respond with `{"error": CODE, "message": ...}` to an ApiError, or to an error that keeps a job from starting."""
    try:
        return await handler(request)
    except ApiError as error:
        return _create_error_response(error.status, error.code, error, error.headers)
    except ConfigError as error:
        return _create_error_response(400, "bad_request", error)
    except BusyError as error:
        return _create_error_response(409, "busy", error)
    except DutyCycleExceededError as error:
        return _create_error_response(429, "resting", error, {"Retry-After": str(error.wait_seconds)})
    except HardwareError as error:
        return _create_error_response(503, "camera_down", error)
    except StorageError as error:
        return _create_error_response(507, "cannot_save", error)


def _create_error_response(
    status: int, code: str, error: Exception, headers: dict[str, str] | None = None
) -> web.Response:
    return web.json_response({"error": code, "message": str(error)}, status=status, headers=headers)
