"""Hold a running service to its own OpenAPI document."""

import http.client
import json
import re

import jsonschema


class OpenApiChecker:
    """Replaces `send_request` of a service's client with one that checks every exchange that the document covers.

    Attributes:
        headers: Those of the latest response.
        successful_operations: The IDs of the operations that have responded with success.
    """

    def __init__(self, server):
        self.document = server.send_request("/api/openapi.json", role=None).body
        for schema in self.document["components"]["schemas"].values():
            schema.setdefault("additionalProperties", False)  # the service may send no undocumented key
        self.headers = None
        self.successful_operations = set()
        self._send_request = server.send_request
        self._open_connection = server.open_connection
        server.send_request = self.send_request
        server.open_connection = self._open_recording_connection

    def list_operations(self):
        """Return the method, the path and the description of every operation."""
        paths = self.document["paths"]
        return [(method.upper(), path, operation) for path in paths for method, operation in paths[path].items()]

    def send_request(self, path, method="GET", body=None, **options):
        response = self._send_request(path, method, body, **options)
        path, _, query = path.partition("?")
        if not path.startswith(("/api/captures", "/api/device")):
            return response
        operation = self._find_operation(method, path)
        if operation is None:
            assert response.status == 404, f"{method} {path} is not documented"
            return response
        self._check_response(operation, response)
        if response.status < 300:
            self.successful_operations.add(operation["operationId"])
            assert set(re.findall(r"(\w+)=", query)) <= {parameter["name"] for parameter in operation["parameters"]}
            if isinstance(body, dict):
                self._validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
        return response

    def _open_recording_connection(self):
        checker = self

        class RecordingResponse(http.client.HTTPResponse):
            def begin(self):
                super().begin()
                checker.headers = self.headers

        connection = self._open_connection()
        connection.response_class = RecordingResponse
        return connection

    def _find_operation(self, method, path):
        for documented_method, template, operation in self.list_operations():
            pattern = template.replace(".", r"\.").format(id="[^/]+", side="(left|right|unknown)")
            if documented_method == method and re.fullmatch(pattern, path):
                return operation
        return None

    def _check_response(self, operation, response):
        expected = operation["responses"][str(response.status)]
        if "$ref" in expected:
            expected = self.document["components"]["responses"][expected["$ref"].rpartition("/")[2]]
        for name in expected.get("headers", {}):
            assert name in self.headers
        media_type = self.headers.get_content_type()
        assert media_type in expected["content"]
        if media_type == "application/json":
            self._validate(response.body, expected["content"][media_type]["schema"])
        elif media_type == "text/event-stream":
            for _, data in parse_events(response.body):
                self._validate(data, {"$ref": "#/components/schemas/CaptureStatus"})

    def _validate(self, instance, schema):
        jsonschema.Draft202012Validator(schema | {"components": self.document["components"]}).validate(instance)


def parse_events(content):
    """Return the name and the parsed data of each server-sent event in `content`."""
    return [(name, json.loads(data)) for name, data in re.findall(r"event: (.*)\ndata: (.*)\n\n", content.decode())]
