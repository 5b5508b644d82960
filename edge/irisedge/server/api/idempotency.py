"""Idempotency keys, with which a repeated POST starts no second capture."""

import re
from typing import NamedTuple

from aiohttp import web

from irisedge.server.api.errors import ApiError
from irisedge.server.api.schemas import CaptureRequest

HEADER_NAME = "Idempotency-Key"
KEY_PATTERN = r"^[!-~]{1,255}$"
MAX_RETAINED_KEYS = 1024


class _Entry(NamedTuple):
    body: CaptureRequest
    job_id: str


class IdempotencyKeys:
    """The latest MAX_RETAINED_KEYS keys.

    A key outlives its job: otherwise a late retry would capture the next person under the first one's reference.
    """

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    def find_job_id(self, key: str, body: CaptureRequest) -> str | None:
        """Return the ID of the job that `key` started, if any. Raise ApiError if it did so with another `body`."""
        entry = self._entries.get(key)
        if entry is None:
            return None
        if entry.body != body:
            raise ApiError(422, "key_reused", f"this {HEADER_NAME} was used with other parameters")
        return entry.job_id

    def add_key(self, key: str, body: CaptureRequest, job_id: str) -> None:
        self._entries[key] = _Entry(body, job_id)
        if len(self._entries) > MAX_RETAINED_KEYS:
            del self._entries[next(iter(self._entries))]


def parse_idempotency_key(request: web.Request) -> str | None:
    key = request.headers.get(HEADER_NAME)
    if key is not None and not re.fullmatch(KEY_PATTERN, key):
        raise ApiError(400, "bad_request", f"{HEADER_NAME} must be 1 to 255 visible ASCII characters")
    return key
