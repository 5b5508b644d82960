"""The checks of MOSIP's Compliance Tool Kit, written from its descriptions. They use no code of irisedge."""

import hashlib
import json
import struct
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np

from support.sbi import PROVIDER, decode_base64url

# The general header and the representation header of a record with one quality block.
ISO_HEADER = struct.Struct(">4s4sIHBB IH5BH BHH BBHH HBBBB HHBHHH 6H I")
ISO_FIELDS = """
    identifier version record_length representation_count certification_flag eyes_present
    representation_length year month day hour minute second millisecond technology vendor device_type
    quality_block_count score score_vendor score_algorithm number eye_label image_type image_format properties
    width height bit_depth range roll roll_uncertainty x_min x_max y_min y_max diameter_min diameter_max image_length
"""
GENERAL_HEADER_BYTES = 16
JP2_SIGNATURE = b"\0\0\0\x0cjP  \r\n\x87\n"
REVERSIBLE_WAVELET = 1
MAX_CLOCK_DIFFERENCE = timedelta(minutes=5)


def decode_message(text, authority):
    """Return the payload of a JWS, which must verify, or of plain base64url, with its digital ID decoded too."""
    payload = authority.verify_jws(text)[0] if "." in text else json.loads(decode_base64url(text))
    return add_decoded_fields(payload, authority)


def add_decoded_fields(entry, authority):
    """Return `entry` with the `...Decoded` keys that the kit adds before it applies a schema."""
    keys = [key for key in ("digitalId", "deviceInfo", "data") if entry.get(key)]
    return entry | {f"{key}Decoded": decode_message(entry[key], authority) for key in keys}


def check_signatures(entry, authority):
    """Check that both the message of an info or capture `entry` and its digital ID are signed by the provider."""
    payload, _ = authority.verify_jws(entry.get("data") or entry["deviceInfo"])
    digital_id, _ = authority.verify_jws(payload["digitalId"])
    assert digital_id["deviceProvider"] == PROVIDER
    assert digital_id["serialNo"] == payload["deviceCode"]
    assert digital_id["serialNo"].isalnum()
    assert len(digital_id["serialNo"]) >= 12
    check_time(digital_id["dateTime"])


def check_time(text):
    time = datetime.strptime(text, "%Y-%m-%dT%H:%M:%SZ").replace(tzinfo=UTC)
    assert abs(time - datetime.now(UTC)) < MAX_CLOCK_DIFFERENCE


def check_samples(entries, request, expected_sub_types, authority):
    """Check the signatures, the echoed fields, the hash chain and the records. Return the images by sub-type."""
    [bio] = request["bio"]
    previous_hash = bio["previousHash"] or hashlib.sha256(b"").hexdigest()
    images = {}
    for entry in entries:
        assert entry["error"] == {"errorCode": "0", "errorInfo": "Success"}
        assert entry["specVersion"] == request["specVersion"]
        check_signatures(entry, authority)
        data, _ = authority.verify_jws(entry["data"])
        assert data["transactionId"] == request["transactionId"]
        assert data["purpose"] == request["purpose"]
        assert data["bioType"] == bio["type"]
        assert data["requestedScore"] == str(bio["requestedScore"])
        check_time(data["timestamp"])
        record = decode_base64url(data["bioValue"])
        chained = bytes.fromhex(previous_hash) + hashlib.sha256(record).digest()
        assert entry["hash"] == hashlib.sha256(chained).hexdigest().upper()
        previous_hash = entry["hash"]
        images[data["bioSubType"]] = check_registration_record(record, data)
    assert list(images) == expected_sub_types
    assert len(entries) == int(bio["count"])
    return images


def check_registration_record(record, data):
    """Check an ISO/IEC 19794-6:2011 `record` against MOSIP's rules and the signed `data`, and return its image."""
    header = dict(zip(ISO_FIELDS.split(), ISO_HEADER.unpack_from(record), strict=True))
    jp2 = record[ISO_HEADER.size :]
    expected_fields = {
        "identifier": b"IIR\0",
        "version": b"020\0",
        "record_length": len(record),
        "representation_count": 1,
        "certification_flag": 0,
        "eyes_present": 1,
        "representation_length": len(record) - GENERAL_HEADER_BYTES,
        "technology": 1,
        "quality_block_count": 1,
        "score": int(data["qualityScore"]),
        "number": 1,
        "eye_label": {"Right": 1, "Left": 2}[data["bioSubType"]],
        "image_type": 3,
        "image_format": 10,
        "properties": 0b01_00_01_01,  # lossless, and upright in both directions
        "bit_depth": 8,
        "image_length": len(jp2),
    }
    assert {name: header[name] for name in expected_fields} == expected_fields
    check_time("{year}-{month}-{day}T{hour}:{minute}:{second}Z".format_map(header))
    assert header["diameter_min"] >= 210
    assert jp2.startswith(JP2_SIGNATURE)
    coding_style_offset = jp2.index(b"\xff\x52", jp2.index(b"jp2c"))
    assert jp2[coding_style_offset + 13] == REVERSIBLE_WAVELET
    image = cv2.imdecode(np.frombuffer(jp2, np.uint8), cv2.IMREAD_UNCHANGED)
    assert image.dtype == np.uint8
    assert image.shape == (header["height"], header["width"])
    return image
