"""The images and ISO records of a capture that has ended."""

from irisedge.core.capture import EyeSample
from irisedge.errors import RecordError
from irisedge.records.iso_export import encode_iso_record, select_iso_format
from irisedge.server.api.errors import ApiError
from irisedge.server.api.schemas import IsoQuery, QualityQuery
from irisedge.server.jobs import Job


def select_samples(job: Job, query: QualityQuery, side: str | None = None) -> list[EyeSample]:
    """Return the samples of `job` that `query` admits: all of them, or that of `side`.

    Raises:
        ApiError: The job is running, or no sample is left.
    """
    if job.state == "running":
        raise ApiError(409, "running", "the capture has not ended")
    samples = [sample for sample in job.samples if side in (None, sample.eye.side)]
    if not samples:
        raise ApiError(404, "no_such_file", f"the capture has no {side} eye" if side else "the capture has no eye")
    admitted_samples = [sample for sample in samples if sample.eye.quality.acceptable or query.include_below_threshold]
    if not admitted_samples:
        message = "the eye is below the quality thresholds; add ?include_below_threshold=true to use it"
        raise ApiError(409, "below_threshold", message)
    return admitted_samples


def encode_iso_file(job: Job, sample: EyeSample, query: IsoQuery) -> bytes:
    """Return the ISO record of `sample`, one of the samples of `job`.

    Raises:
        ConfigError: The options of `query` contradict each other.
        ApiError: The requested form cannot represent this eye.
    """
    assert job.end_time is not None
    iso_format = select_iso_format(image_type=query.type, codec=query.codec, ratio=query.ratio, mosip=query.mosip)
    try:
        return encode_iso_record(sample.gray, sample.eye, job.end_time, iso_format)
    except RecordError as error:
        raise ApiError(409, "unsuitable_eye", str(error)) from None
