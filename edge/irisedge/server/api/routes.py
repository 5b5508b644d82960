"""The API's request handlers."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import cached_property

import msgspec
from aiohttp import web
from aiohttp_sse import sse_response

from irisedge.errors import RecordError, StorageError
from irisedge.records.attempts import AttemptLog
from irisedge.records.png_export import PngKind, encode_eye_png
from irisedge.records.signing import load_device_key
from irisedge.server.api import device, files, schemas, verification
from irisedge.server.api.errors import ApiError
from irisedge.server.api.idempotency import IdempotencyKeys, parse_idempotency_key
from irisedge.server.api.messages import create_json_response, parse_json_body, parse_query, read_body
from irisedge.server.api.openapi import create_openapi_document
from irisedge.server.auth import AccessControl
from irisedge.server.jobs import BusyError, Job, JobRegistry
from irisedge.server.worker import CaptureWorker

KEEP_ALIVE_INTERVAL_SECONDS = 2
EYE_PATH = "/api/captures/{id}/{side:left|right|unknown}"


class CaptureRoutes:
    def __init__(self, worker: CaptureWorker, access: AccessControl, jobs: JobRegistry) -> None:
        self._worker = worker
        self._access = access
        self._jobs = jobs
        self._idempotency_keys = IdempotencyKeys()
        self._start_lock = asyncio.Lock()
        self._verification_lock = asyncio.Lock()  # bounds the memory and CPU time that uploads take from a capture

    def get_routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/openapi.json", self._get_openapi_document),
            web.get("/api/device", self._get_device),
            web.post("/api/captures", self._start_capture),
            web.get("/api/captures", self._list_captures),
            web.get("/api/captures/{id}", self._get_status),
            web.delete("/api/captures/{id}", self._delete_capture),
            web.get("/api/captures/{id}/events", self._stream_events, allow_head=False),
            web.post("/api/captures/{id}/verify", self._verify_capture),
            web.get(f"{EYE_PATH}.iso", self._get_iso_record, allow_head=False),
            web.get(f"{EYE_PATH}{{suffix}}", self._get_png, allow_head=False),
        ]

    @cached_property
    def _device_id(self) -> str:
        return load_device_key(self._worker.config).device_id

    async def _get_openapi_document(self, request: web.Request) -> web.Response:
        return create_json_response(create_openapi_document())

    async def _get_device(self, request: web.Request) -> web.Response:
        self._access.require_role(request, "api")
        return create_json_response(device.describe_device(self._worker, self._device_id))

    async def _start_capture(self, request: web.Request) -> web.Response:
        self._access.require_role(request, "api")
        key = parse_idempotency_key(request)
        body = await parse_json_body(request, schemas.CaptureRequest)
        async with self._start_lock:
            if key and (job_id := self._idempotency_keys.find_job_id(key, body)):
                job = self._jobs.get_job(job_id)
                if job is None:
                    raise ApiError(410, "expired", "this key started a capture that is no longer retained")
            else:
                job = await self._start_job(body)
                if key:
                    self._idempotency_keys.add_key(key, body, job.id)
        return create_json_response(self._report_job(job), 202, {"Location": schemas.get_job_path(job)})

    async def _start_job(self, body: schemas.CaptureRequest) -> Job:
        job = device.create_job(self._worker, body)
        running_job = self._worker.current_job
        if running_job and running_job.is_preview:
            await self._cancel_job(running_job)
        try:
            self._jobs.evict_oldest_job()
        except BusyError as error:
            if not job.is_preview:
                self._worker.report_refusal("api", error)
            raise
        self._worker.start_job(job)
        self._jobs.add_job(job)
        return job

    async def _list_captures(self, request: web.Request) -> web.Response:
        self._access.require_role(request, "api")
        return create_json_response(schemas.CaptureList([self._report_job(job) for job in self._jobs.list_jobs()]))

    async def _get_status(self, request: web.Request) -> web.Response:
        return create_json_response(self._report_job(self._get_job(request)))

    async def _delete_capture(self, request: web.Request) -> web.Response:
        """Cancel a job that is running, as far as its client can know, or remove one that has ended."""
        job = self._get_job(request)
        if not await self._cancel_job(job):
            if job.capture and job.has_just_ended_unreported:
                self._discard_result(job)
            else:
                self._jobs.remove_job(job)
        return create_json_response(self._report_job(job))

    async def _cancel_job(self, job: Job) -> bool:
        """Cancel `job`, wait until its illuminator is off, and return whether it was running."""
        if not self._worker.cancel_job(job):
            return False
        async for _ in watch_job(job):
            pass
        return True

    def _discard_result(self, job: Job) -> None:
        """Turn an ended `job` into a cancelled one. It blocks, so that no request sees the result meanwhile."""
        if self._worker.store and job.record:
            try:
                self._worker.store.delete(job.record)
            except RecordError as error:
                raise StorageError(f"record {job.record}: {error}") from None
        # The log already has the capture's own line; this one says what became of its record.
        AttemptLog.from_config(self._worker.config).append(trigger="api", outcome="cancelled", record=job.record)
        job.finish("cancelled")

    async def _stream_events(self, request: web.Request) -> web.StreamResponse:
        """Send the latest status whenever the client can take it, so that no events queue up for a slow client."""
        job = self._get_job(request)
        async with (
            sse_response(request, sep="\n", ping_interval=KEEP_ALIVE_INTERVAL_SECONDS) as stream,
            aclosing(watch_job(job)) as changes,
        ):
            with suppress(ConnectionError, TimeoutError):
                async for _ in changes:
                    status = self._report_job(job)
                    event_name = "progress" if status.state == "running" else "end"
                    await stream.send(msgspec.json.encode(status).decode(), event=event_name)
                    if event_name == "end":
                        break
        return stream

    async def _get_png(self, request: web.Request) -> web.Response:
        job = self._get_job(request)
        try:
            kind = PngKind(request.match_info["suffix"])
        except ValueError:
            raise ApiError(404, "no_such_file", f"an eye's files end in .iso, {', '.join(PngKind)}") from None
        # The options of ISO records are accepted and ignored, so that one query serves every file.
        [sample] = files.select_samples(job, parse_query(request, schemas.IsoQuery), request.match_info["side"])
        content = await asyncio.to_thread(encode_eye_png, sample.gray, sample.eye, kind)
        if not kind.is_mask:
            job.fetched_sides.add(sample.eye.side)
        return web.Response(body=content, content_type="image/png")

    async def _get_iso_record(self, request: web.Request) -> web.Response:
        job = self._get_job(request)
        query = parse_query(request, schemas.IsoQuery)
        [sample] = files.select_samples(job, query, request.match_info["side"])
        content = await asyncio.to_thread(files.encode_iso_file, job, sample, query)
        job.fetched_sides.add(sample.eye.side)
        return web.Response(body=content, content_type="application/octet-stream")

    async def _verify_capture(self, request: web.Request) -> web.Response:
        job = self._get_job(request)
        samples = files.select_samples(job, parse_query(request, schemas.QualityQuery))
        content = await read_body(request, verification.MAX_UPLOAD_BYTES)
        async with self._verification_lock:
            result = await asyncio.to_thread(verification.verify_samples, self._worker.pipeline, samples, content)
        job.fetched_sides.update(sample.eye.side for sample in samples)
        return create_json_response(result)

    def _get_job(self, request: web.Request) -> Job:
        self._access.require_role(request, "api")
        job = self._jobs.get_job(request.match_info["id"])
        if job is None:
            raise ApiError(404, "no_such_capture", "there is no such capture, or its result has expired")
        return job

    def _report_job(self, job: Job) -> schemas.CaptureStatus:
        """Return the status of `job` for a client, and note if that tells of its end."""
        status = schemas.describe_job(job, self._worker.source_kind)
        if status.state != "running":
            job.is_end_reported = True
        return status


async def watch_job(job: Job) -> AsyncGenerator[None, None]:
    """Yield at once, then after each change of `job`, and last when it has ended."""
    loop = asyncio.get_running_loop()
    changed = asyncio.Event()
    with job.subscribe(lambda: loop.call_soon_threadsafe(changed.set)):
        while job.state == "running":
            yield
            await changed.wait()
            changed.clear()
    yield
