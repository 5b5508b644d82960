"""Read typed values from HTTP requests, and write them to responses."""

import asyncio
from typing import TypeVar

import msgspec
from aiohttp import web

from irisedge.server.api.errors import ApiError
from irisedge.server.limits import CLIENT_TIMEOUT_SECONDS, MAX_BODY_BYTES

SchemaT = TypeVar("SchemaT", bound=msgspec.Struct)


async def read_body(request: web.Request, max_bytes: int = MAX_BODY_BYTES) -> bytes:
    """Return the body of `request`. Raise ApiError if it exceeds `max_bytes`, is malformed, or arrives too slowly."""
    size_error = ApiError(413, "too_large", f"the body may have at most {max_bytes} bytes")
    if (request.content_length or 0) > max_bytes:
        raise size_error
    try:
        return await asyncio.wait_for(request.clone(client_max_size=max_bytes).read(), CLIENT_TIMEOUT_SECONDS)
    except web.HTTPRequestEntityTooLarge:
        raise size_error from None
    except web.RequestPayloadError:
        raise ApiError(400, "bad_request", "the body's transfer or content encoding is invalid") from None
    except TimeoutError:
        raise ApiError(408, "too_slow", f"the body must arrive within {CLIENT_TIMEOUT_SECONDS} s") from None


async def parse_json_body(request: web.Request, schema: type[SchemaT]) -> SchemaT:
    """Return the body of `request` as `schema`. An empty body counts as `{}`."""
    try:
        return msgspec.json.decode(await read_body(request) or b"{}", type=schema)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ApiError(400, "bad_request", str(error)) from None


def parse_query(request: web.Request, schema: type[SchemaT]) -> SchemaT:
    try:
        return msgspec.convert(dict(request.query), schema, strict=False)
    except msgspec.ValidationError as error:
        raise ApiError(400, "bad_request", str(error)) from None


def create_json_response(body: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response(body=msgspec.json.encode(body), status=status, headers=headers)
