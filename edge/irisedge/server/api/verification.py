"""Verification of a capture against a supplied image or ISO record."""

from collections.abc import Sequence
from itertools import islice

from irisedge.core.arrays import GrayImage
from irisedge.core.capture import EyeSample
from irisedge.errors import FrameError, SourceError
from irisedge.records.comparison import EyeTemplate, find_nearest_eyes
from irisedge.records.image_templates import create_image_templates
from irisedge.records.iso19794 import decode_iso_record
from irisedge.server.api.errors import ApiError
from irisedge.server.api.schemas import Verification
from irisedge.sources.images import read_image_frames
from irisedge.vision.matching.encoder import create_template
from irisedge.vision.matching.hamming import MATCH_THRESHOLD
from irisedge.vision.pipeline import Pipeline

MAX_UPLOAD_BYTES = 8_000_000
MAX_SUPPLIED_EYES = 2  # with more, a match would not say whose eye it was
ISO_SIGNATURE = b"IIR\0"


def verify_samples(pipeline: Pipeline, samples: Sequence[EyeSample], content: bytes) -> Verification:
    """Compare `samples` with the eyes in `content`, the bytes of an image file or an ISO/IEC 19794-6 record.

    Raises:
        ApiError: `content` is unreadable, or has no iris or more than MAX_SUPPLIED_EYES.
    """
    try:
        supplied_eyes = [eye for gray in _decode_images(content) for eye in create_image_templates(pipeline, gray)]
    except (SourceError, FrameError) as error:
        raise ApiError(400, "bad_request", f"the body must be an image file or an ISO record: {error}") from None
    if not supplied_eyes:
        raise ApiError(422, "no_iris", "no iris was found in the supplied image")
    if len(supplied_eyes) > MAX_SUPPLIED_EYES:
        message = f"the body shows {len(supplied_eyes)} eyes, but may show at most {MAX_SUPPLIED_EYES}"
        raise ApiError(400, "bad_request", message)
    captured_eyes = [EyeTemplate(sample.eye.side, create_template(sample.gray, sample.eye)) for sample in samples]
    distance, (side, _) = find_nearest_eyes(captured_eyes, supplied_eyes)
    return Verification(
        match=distance < MATCH_THRESHOLD, distance=round(distance, 4), threshold=MATCH_THRESHOLD, side=side
    )


def _decode_images(content: bytes) -> list[GrayImage]:
    if content.startswith(ISO_SIGNATURE):
        images = [image.gray for image in decode_iso_record(content)]
    else:
        images = [frame.gray for frame in islice(read_image_frames(content), MAX_SUPPLIED_EYES + 1)]
    if len(images) > MAX_SUPPLIED_EYES:
        raise SourceError(f"it contains more than {MAX_SUPPLIED_EYES} images")
    return images
