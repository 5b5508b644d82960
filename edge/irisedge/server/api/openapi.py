"""The API's OpenAPI document. Its schemas are generated from the structs that the routes decode and encode."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple, get_args

import msgspec

from irisedge.core.results import EyeSide
from irisedge.records.png_export import PngKind
from irisedge.server.api import idempotency, schemas

JSON = "application/json"
BINARY = "application/octet-stream"
REFERENCE_TEMPLATE = "#/components/schemas/{name}"
ERROR_CODES_BY_STATUS = {
    400: ("bad_request",),
    401: ("unauthorized",),
    403: ("forbidden", "foreign_host", "foreign_origin"),
    404: ("no_such_capture", "no_such_file"),
    408: ("too_slow",),
    409: ("busy", "running", "below_threshold", "unsuitable_eye"),
    410: ("expired",),
    413: ("too_large",),
    422: ("key_reused", "no_iris"),
    429: ("resting",),
    503: ("camera_down",),
    507: ("cannot_save",),
}
PATH_PARAMETERS = {"id": {"type": "string"}, "side": {"enum": list(get_args(EyeSide))}}


class Operation(NamedTuple):
    method: str
    path: str
    operation_id: str
    summary: str
    response: type[msgspec.Struct] | str  # a struct as JSON, or a media type
    error_statuses: Sequence[int] = ()  # besides 401 and 403
    status: int = 200
    body: type[msgspec.Struct] | str | None = None
    query: type[msgspec.Struct] | None = None


OPERATIONS = (
    Operation("get", "/api/device", "getDevice", "Get the device's identity and state", schemas.DeviceStatus, [507]),
    Operation(
        "post",
        "/api/captures",
        "startCapture",
        "Start a capture",
        schemas.CaptureStatus,
        [400, 408, 409, 410, 413, 422, 429, 503, 507],
        status=202,
        body=schemas.CaptureRequest,
    ),
    Operation("get", "/api/captures", "listCaptures", "List the retained captures", schemas.CaptureList),
    Operation("get", "/api/captures/{id}", "getCapture", "Get a capture's status", schemas.CaptureStatus, [404]),
    Operation(
        "delete",
        "/api/captures/{id}",
        "deleteCapture",
        "Cancel a running capture, or remove an ended one from memory",
        schemas.CaptureStatus,
        [404, 507],
    ),
    Operation(
        "get",
        "/api/captures/{id}/events",
        "streamCaptureEvents",
        "Follow a capture: `progress` events and then one `end` event, each with a CaptureStatus as its data",
        "text/event-stream",
        [404],
    ),
    *(
        Operation(
            "get",
            f"/api/captures/{{id}}/{{side}}{kind}",
            f"get{kind.name.title().replace('_', '')}Png",
            f"Get an eye's PNG file: {kind.name.lower().replace('_', ' ')}",
            "image/png",
            [400, 404, 409],
            query=schemas.QualityQuery,
        )
        for kind in PngKind
    ),
    Operation(
        "get",
        "/api/captures/{id}/{side}.iso",
        "getIsoRecord",
        "Get an eye's ISO/IEC 19794-6 record",
        BINARY,
        [400, 404, 409],
        query=schemas.IsoQuery,
    ),
    Operation(
        "post",
        "/api/captures/{id}/verify",
        "verifyCapture",
        "Compare a capture with the image or ISO record in the body",
        schemas.Verification,
        [400, 404, 408, 409, 413, 422],
        body=BINARY,
        query=schemas.QualityQuery,
    ),
)


@cache
def create_openapi_document() -> dict[str, Any]:
    """Return the OpenAPI 3.1 document of OPERATIONS."""
    bodies = [body for operation in OPERATIONS for body in (operation.body, operation.response)]
    struct_types = [body for body in bodies if isinstance(body, type)]
    _, components = msgspec.json.schema_components(struct_types, ref_template=REFERENCE_TEMPLATE)
    paths: dict[str, dict[str, Any]] = defaultdict(dict)
    for operation in OPERATIONS:
        paths[operation.path][operation.method] = _describe_operation(operation)
    return {
        "openapi": "3.1.0",
        "info": {"title": "irisedge", "version": version("irisedge")},
        "security": [{"apiToken": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"apiToken": {"type": "http", "scheme": "bearer", "description": "From api.token."}},
            "responses": {f"Error{status}": _describe_error(status) for status in ERROR_CODES_BY_STATUS},
        },
    }


def _describe_operation(operation: Operation) -> dict[str, Any]:
    responses: dict[str, Any] = {
        str(operation.status): {"description": "Success", "content": _describe_content(operation.response)}
    }
    for status in sorted([401, 403, *operation.error_statuses]):
        responses[str(status)] = {"$ref": f"#/components/responses/Error{status}"}
    description = {
        "operationId": operation.operation_id,
        "summary": operation.summary,
        "parameters": _describe_parameters(operation),
        "responses": responses,
    }
    if operation.body:
        is_required = operation.body == BINARY
        description["requestBody"] = {"required": is_required, "content": _describe_content(operation.body)}
    return description


def _describe_parameters(operation: Operation) -> list[dict[str, Any]]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": schema}
        for name, schema in PATH_PARAMETERS.items()
        if f"{{{name}}}" in operation.path
    ]
    if operation.query:
        properties = msgspec.json.schema(operation.query)["$defs"][operation.query.__name__]["properties"]
        parameters += [{"name": name, "in": "query", "schema": schema} for name, schema in properties.items()]
    if operation.body is schemas.CaptureRequest:
        key_schema = {"type": "string", "pattern": idempotency.KEY_PATTERN}
        parameters.append({"name": idempotency.HEADER_NAME, "in": "header", "schema": key_schema})
    return parameters


def _describe_content(body: type[msgspec.Struct] | str) -> dict[str, Any]:
    if isinstance(body, str):
        return {body: {}}
    return {JSON: {"schema": {"$ref": REFERENCE_TEMPLATE.format(name=body.__name__)}}}


def _describe_error(status: int) -> dict[str, Any]:
    codes = ERROR_CODES_BY_STATUS[status]
    schema = {
        "type": "object",
        "properties": {"error": {"enum": list(codes)}, "message": {"type": "string"}},
        "required": ["error", "message"],
    }
    response: dict[str, Any] = {"description": ", ".join(codes), "content": {JSON: {"schema": schema}}}
    if "resting" in codes:
        response["headers"] = {"Retry-After": {"required": True, "schema": {"type": "integer"}}}
    return response
