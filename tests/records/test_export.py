import io
import struct
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from PIL import Image
from support.images import IRIS, render_eye_frame

import irisedge
from irisedge.core.geometry import Circle

IMAGE_SIGNATURES = {14: b"\x89PNG", 10: b"\0\0\0\x0cjP"}
IMAGE_HEADER_FIELDS = [
    "number",
    "side",
    "type",
    "format",
    "properties",
    "width",
    "height",
    "depth",
    "range",
    "roll",
    "roll_uncertainty",
    "x",
    "max_x",
    "y",
    "max_y",
    "diameter",
    "max_diameter",
    "image_length",
]


def read_iso_fields(path):
    """Parse an ISO/IEC 19794-6:2011 record of one eye, sharing no code with the product."""
    content = path.read_bytes()
    stream = io.BytesIO(content)

    def read_values(layout):
        return struct.unpack(f">{layout}", stream.read(struct.calcsize(f">{layout}")))

    assert read_values("4s4sIHB") == (b"IIR\0", b"020\0", len(content), 1, 0)
    fields = dict(zip(("eye_count", "length"), read_values("BI"), strict=True))
    assert fields["length"] == len(content) - 16
    *time, millisecond = read_values("H5BH")
    fields["time"] = datetime(*time, 1000 * millisecond, UTC)
    *_, quality_block_count = read_values("BHHB")
    fields["scores"] = [read_values("BHH")[0] for _ in range(quality_block_count)]
    fields |= zip(IMAGE_HEADER_FIELDS, read_values("H4B2HB3H6HI"), strict=True)
    image = stream.read()
    fields["pixels"] = np.asarray(Image.open(io.BytesIO(image)))
    assert len(image) == fields["image_length"]
    assert image.startswith(IMAGE_SIGNATURES[fields["format"]])
    assert fields["pixels"].shape[:2] == (fields["height"], fields["width"])
    assert fields["depth"] == 8
    return fields


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run_export(invoke_cli, store, output_directory):
    return lambda *options: invoke_cli("records", "export", store.directory, "--out", output_directory, *options)


@pytest.fixture
def export_iso_fields(run_export, output_directory):
    """Export the store's only eye as an ISO record, and return the record's fields."""

    def export(*options):
        assert run_export("--format", "iso", *options).exit_code == 0
        [path] = output_directory.glob("*.iso")
        return read_iso_fields(path)

    return export


@pytest.mark.parametrize(("name", "eye_label", "image_type"), [("left_auth", 2, 7), ("right_registration", 1, 3)])
def test_reference_parser_reads_records_of_other_software(data, name, eye_label, image_type):
    fields = read_iso_fields(data / "iso" / f"{name}.iso")
    assert (fields["side"], fields["type"], fields["time"].year) == (eye_label, image_type, 2022)


@pytest.mark.parametrize("codec", ["png", "jp2"])
@pytest.mark.parametrize("image_type", [2, 3, 7])
def test_iso_export_has_header_and_lossless_iris(store, acceptable_capture, export_iso_fields, image_type, codec):
    store.save(acceptable_capture)
    [name] = store.list_records()
    eye = acceptable_capture.samples[0].eye
    fields = export_iso_fields("--type", image_type, "--codec", codec)
    assert (fields["eye_count"], fields["side"], fields["type"], fields["properties"]) == (1, 2, image_type, 0b01000101)
    assert fields["scores"] == [eye.quality.score]
    assert fields["time"] == store.load(name).metadata.time
    assert fields["diameter"] == pytest.approx(2 * IRIS.r, abs=6)
    expected_shape = (480, 640) if image_type == 2 else (2.4 * eye.iris.r, 3.2 * eye.iris.r)
    assert fields["pixels"].shape == pytest.approx(expected_shape, abs=1.1)
    iris_roi = np.s_[fields["y"] - 50 : fields["y"] + 60, fields["x"] - 60 : fields["x"] + 60]
    left = round(eye.iris.x) - fields["x"]
    top = round(eye.iris.y) - fields["y"]
    assert np.array_equal(fields["pixels"][iris_roi], render_eye_frame()[top:, left:][iris_roi])


def test_iso_export_of_type_7_fills_eyelids_and_sclera(store, acceptable_capture, export_iso_fields):
    store.save(acceptable_capture)
    fields = export_iso_fields("--type", 7)
    assert fields["pixels"][[0, -1], fields["x"]].tolist() == [128, 128]
    assert fields["pixels"][fields["y"], fields["x"] - 130] == 200


def test_iso_export_with_ratio_is_lossy_and_small(store, acceptable_capture, export_iso_fields):
    store.save(acceptable_capture)
    fields = export_iso_fields("--type", 7, "--codec", "jp2", "--ratio", 15)
    assert fields["length"] < 7000
    assert fields["properties"] >> 6 == 2


def test_iso_export_of_type_2_is_vga_for_larger_frame(store, pipeline, export_iso_fields):
    frame = irisedge.Frame(render_eye_frame(iris=Circle(500, 400, 170), size=(1024, 768)))
    store.save(irisedge.capture([frame], pipeline))
    fields = export_iso_fields()
    assert (fields["width"], fields["height"], fields["side"], fields["eye_count"]) == (640, 480, 0, 0)


def test_png_export_writes_image_mask_and_unwrapped_iris(store, acceptable_capture, run_export, output_directory):
    store.save(acceptable_capture)
    [name] = store.list_records()
    run_export("--format", "png")
    image, mask, unwrapped, unwrapped_mask = (
        cv2.imread(f"{output_directory}/{name}-left{suffix}.png", cv2.IMREAD_UNCHANGED)
        for suffix in ("", "-mask", "-unwrapped", "-unwrapped-mask")
    )
    assert np.array_equal(image, render_eye_frame())
    assert unwrapped.shape == (64, 512)
    assert unwrapped[unwrapped_mask > 0].mean() == pytest.approx(image[mask > 0].mean(), abs=4)
    assert unwrapped_mask[-1, [0, 384]].tolist() == [255, 0]
    assert {path.stat().st_mode & 0o777 for path in output_directory.iterdir()} == {0o600}


def test_export_omits_and_counts_eyes_below_threshold(
    store, acceptable_capture, blurred_capture, run_export, output_directory
):
    store.save(acceptable_capture)
    store.save(blurred_capture)
    assert "1 below threshold left out" in run_export("--format", "iso").stderr
    assert len(list(output_directory.glob("*.iso"))) == 1
    run_export("--format", "iso", "--include-below-threshold")
    assert len(list(output_directory.glob("*.iso"))) == 2


def test_export_never_replaces_different_file(store, acceptable_capture, run_export, output_directory):
    store.save(acceptable_capture)
    run_export("--format", "iso", "--codec", "jp2")
    [lossless_path] = output_directory.glob("*.iso")
    lossless_content = lossless_path.read_bytes()
    store.save(acceptable_capture)
    result = run_export("--format", "iso", "--codec", "jp2", "--ratio", 50)
    assert result.exit_code == 1
    assert f"{lossless_path} exists with different content" in result.stderr
    assert result.stdout.startswith("1 exported")
    assert lossless_path.read_bytes() == lossless_content


def test_repeated_export_completes_missing_files(store, acceptable_capture, run_export, output_directory):
    store.save(acceptable_capture)
    run_export("--format", "png")
    expected_paths = set(output_directory.iterdir())
    min(expected_paths).unlink()
    [mask_path] = output_directory.glob("*-unwrapped-mask.png")
    Image.open(mask_path).save(mask_path, compress_level=0)  # the same pixels, as another encoder writes them
    assert run_export("--format", "png").exit_code == 0
    assert set(output_directory.iterdir()) == expected_paths


def test_mosip_registration_is_lossless_type_3_jpeg_2000(store, acceptable_capture, export_iso_fields):
    store.save(acceptable_capture)
    fields = export_iso_fields("--mosip", "registration")
    assert (fields["type"], fields["format"], fields["properties"] >> 6, fields["side"]) == (3, 10, 1, 2)


def test_mosip_registration_refuses_unknown_side(store, pipeline, run_export, output_directory):
    store.save(irisedge.capture([irisedge.Frame(render_eye_frame())], pipeline))
    result = run_export("--mosip", "registration")
    assert result.exit_code == 1
    assert "needs the side" in result.stderr
    assert list(output_directory.iterdir()) == []


@pytest.mark.parametrize("radius", [78, 110, 150])
def test_mosip_authentication_is_lossy_type_7_within_size_limits(store, pipeline, export_iso_fields, radius):
    store.save(irisedge.capture([irisedge.Frame(render_eye_frame(iris=Circle(320, 240, radius)))], pipeline))
    fields = export_iso_fields("--mosip", "authentication", "--include-below-threshold")
    assert (fields["type"], fields["format"], fields["properties"] >> 6) == (7, 10, 2)
    assert (fields["side"], fields["eye_count"]) == (0, 1)
    assert fields["image_length"] >= 3.5 * 1024
    assert fields["pixels"].size / fields["image_length"] <= 15


@pytest.mark.parametrize(
    "options",
    ["", "--format iso --ratio 15", "--mosip registration --type 7", "--mosip registration --format png"],
)
def test_export_with_conflicting_options_is_usage_error(store, acceptable_capture, run_export, options):
    store.save(acceptable_capture)
    assert run_export(*options.split()).exit_code == 2


@pytest.mark.parametrize("options", [{"image_type": 1}, {"codec": "jpeg"}, {"codec": "jp2", "ratio": float("nan")}])
def test_iso_format_with_invalid_value_raises_config_error(options):
    with pytest.raises(irisedge.ConfigError):
        irisedge.IsoFormat(**options)
