import io
import struct
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image

import irisedge

TIME = datetime(2027, 1, 2, 3, 4, 5, 678_000, UTC)
PIXELS = np.arange(24, dtype=np.uint8).reshape(4, 6) * 10


def pack_representation(image, image_format=2, eye_label=1, properties=0b0101, bit_depth=8, size=(6, 4)):
    """Return a representation with no time and two quality blocks, built without the product's encoder."""
    body = b"\xff" * 9 + bytes(5) + b"\x02" + bytes(10)
    body += struct.pack(">H4B2HB", 1, eye_label, 1, image_format, properties, *size, bit_depth) + bytes(18)
    body += struct.pack(">I", len(image)) + image
    return struct.pack(">I", 4 + len(body)) + body


def pack_record(*representations):
    body = b"".join(representations)
    return b"IIR\x00020\x00" + struct.pack(">IHBB", 16 + len(body), len(representations), 0, 2) + body


def encode_image(pixels, image_format):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, image_format)
    return buffer.getvalue()


@pytest.mark.parametrize("codec", ["png", "jp2"])
def test_decode_returns_what_was_encoded(acceptable_capture, codec):
    [sample] = acceptable_capture.samples
    content = irisedge.encode_iso_record(sample.gray, sample.eye, TIME, irisedge.IsoFormat(codec=codec))
    [image] = irisedge.decode_iso_record(content)
    assert np.array_equal(image.gray, sample.gray)
    assert (image.side, image.image_type, image.time) == (sample.eye.side, 2, TIME)


@pytest.mark.parametrize(
    ("name", "side", "image_type", "shape"),
    [("left_auth", "left", 7, (293, 391)), ("right_registration", "right", 3, (284, 380))],
)
def test_decode_reads_records_of_other_software(data, name, side, image_type, shape):
    [image] = irisedge.decode_iso_record((data / "iso" / f"{name}.iso").read_bytes())
    assert (image.side, image.image_type, image.gray.shape, image.time.year) == (side, image_type, shape, 2022)


def test_decode_returns_each_representation():
    content = pack_record(pack_representation(PIXELS.tobytes()), pack_representation(PIXELS.tobytes(), eye_label=2))
    assert [(image.side, image.time) for image in irisedge.decode_iso_record(content)] == [
        ("right", None),
        ("left", None),
    ]


@pytest.mark.parametrize(
    "representation",
    [
        pack_representation(PIXELS.tobytes()),
        pack_representation(PIXELS[:, ::-1].tobytes(), properties=0b0110),
        pack_representation(PIXELS[::-1].tobytes(), properties=0b1001),
        pack_representation((PIXELS.astype(np.uint16) << 2).astype(">u2").tobytes(), bit_depth=10),
        pack_representation(encode_image(PIXELS.astype(np.uint16) << 4, "PNG"), image_format=14, bit_depth=12),
        pack_representation(encode_image(PIXELS.astype(np.uint16) << 8, "JPEG2000"), image_format=10, bit_depth=16),
        pack_representation(encode_image(np.dstack([PIXELS] * 3), "PNG"), image_format=14),
    ],
    ids=["raw", "mirrored", "upside down", "raw 10-bit", "PNG 12-bit", "JPEG 2000 16-bit", "RGB"],
)
def test_decode_returns_upright_8_bit_gray(representation):
    [image] = irisedge.decode_iso_record(pack_record(representation))
    assert image.gray.dtype == np.uint8
    assert np.array_equal(image.gray, PIXELS)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"", "not an ISO"),
        (b"FIR\x00020\x00" + bytes(80), "not an ISO"),
        (b"IIR\x00010\x00" + bytes(80), "version '010'"),
        (pack_record(), "has no image"),
        (pack_record(pack_representation(PIXELS.tobytes()))[:-1], "truncated"),
        (pack_record(pack_representation(b"short")), "damaged"),
        (pack_record(pack_representation(b"", size=(0, 0))), "empty"),
        (pack_record(pack_representation(b"", size=(60_000, 60_000))), "25 megapixels"),
        (pack_record(pack_representation(encode_image(PIXELS, "JPEG"), image_format=6)), "not raw, PNG or JPEG 2000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_decode_of_invalid_record_names_cause(content, expected_message):
    with pytest.raises(irisedge.SourceError, match=expected_message):
        irisedge.decode_iso_record(content)


@pytest.mark.parametrize(("pillow_format", "image_format"), [("PNG", 14), ("JPEG2000", 10)])
def test_decode_of_corrupted_record_returns_image_or_source_error(pillow_format, image_format):
    content = pack_record(pack_representation(encode_image(PIXELS, pillow_format), image_format))
    random = np.random.default_rng(0)
    error_count = 0
    for index in range(len(content)):
        corrupted = bytearray(content)
        corrupted[index] = random.integers(256)
        try:
            assert irisedge.decode_iso_record(bytes(corrupted))[0].gray.ndim == 2
        except irisedge.SourceError:
            error_count += 1
    assert 0 < error_count < len(content)
