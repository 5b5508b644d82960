import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from support.images import render_eye_frame, write_frames
from support.process import run_cli

import irisedge
from irisedge.sources.images import decode_image


def read_single_image(path, config=None):
    [frame] = irisedge.open_source(path, config)
    return frame.gray


def add_magenta_cast(gray):
    return np.dstack([gray, gray // 8, gray])


def save_rotated_with_exif(gray, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(gray)).save(path, exif=exif)


IMAGE_WRITERS = {
    "plain.png": lambda gray, path: Image.fromarray(gray).save(path),
    "虹膜 100%.TIF": lambda gray, path: Image.fromarray(gray).save(path),
    "lossless.jp2": lambda gray, path: Image.fromarray(gray).save(path),
    "palette.bmp": lambda gray, path: Image.fromarray(gray).convert("P").save(path),
    "alpha.png": lambda gray, path: Image.fromarray(gray).convert("RGBA").save(path),
    "rotated.png": save_rotated_with_exif,
    "magenta.png": lambda gray, path: Image.fromarray(add_magenta_cast(gray)).save(path),
    "10-bit.png": lambda gray, path: Image.fromarray(gray * np.array([4], np.uint16)).save(path),
    "12-bit.tif": lambda gray, path: Image.fromarray(gray * np.array([16], np.uint16)).save(path),
    "16-bit.png": lambda gray, path: Image.fromarray(gray * np.array([257], np.uint16)).save(path),
    "10-bit-color.png": lambda gray, path: cv2.imwrite(str(path), add_magenta_cast(gray).astype(np.uint16) * 4),
    "10-bit-color.tif": lambda gray, path: cv2.imwrite(str(path), add_magenta_cast(gray).astype(np.uint16) * 4),
}


@pytest.mark.parametrize("name", IMAGE_WRITERS)
def test_open_source_of_lossless_image_gives_original_pixels(tmp_path, name):
    IMAGE_WRITERS[name](render_eye_frame(), tmp_path / name)
    np.testing.assert_array_equal(read_single_image(tmp_path), render_eye_frame())


def test_open_source_of_directory_skips_hidden_and_unrelated_files(tmp_path):
    write_frames(tmp_path, [render_eye_frame()])
    for name in ("Thumbs.db", "._frame0.png", "notes.txt"):
        (tmp_path / name).write_bytes(b"\0")
    assert [frame.source for frame in irisedge.open_source(tmp_path)] == [str(tmp_path / "frame0.png")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("truncated.jpg", cv2.imencode(".jpg", render_eye_frame())[1].tobytes()[:-3000], "truncated"),
        ("empty.png", b"", "empty"),
        ("empty.mp4", b"", "empty"),
        ("page.png", b"<html>", "not an image"),
        ("page.mp4", b"<html>", "not a video"),
        ("disk.iso", bytes(1000), "ISO"),
        ("raw.dng", b"II*\0", "DNG"),
        ("huge.pgm", b"P5 10000 10000 255 ", "megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_open_source_of_damaged_file_names_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    [unreadable] = irisedge.open_source(tmp_path)
    assert cause in unreadable.error


@pytest.mark.parametrize(
    ("settings", "transform"),
    [("mirrored = true", np.fliplr), ("rotation = 90", np.rot90), ("rotation = 180\nmirrored = true", np.flipud)],
)
def test_open_source_with_orientation_config_gives_upright_image(tmp_path, settings, transform):
    (tmp_path / "device.toml").write_text(f"[files]\n{settings}")
    write_frames(tmp_path, [transform(render_eye_frame())])
    gray = read_single_image(tmp_path, irisedge.load_config(tmp_path / "device.toml"))
    np.testing.assert_array_equal(gray, render_eye_frame())


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("suffix", "mode"), [(".png", "L"), (".png", "RGB"), (".tif", "RGB"), (".jpg", "L")])
def test_open_source_of_image_with_exif_orientation_matches_pillow(tmp_path, orientation, suffix, mode):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = tmp_path / f"image{suffix}"
    Image.fromarray(render_eye_frame()[::8, ::8]).convert(mode).save(path, exif=exif)
    with Image.open(path) as image:
        expected = ImageOps.exif_transpose(image).convert("L")
    np.testing.assert_array_equal(read_single_image(path), expected)


def test_open_source_of_16_bit_color_with_exif_orientation_gives_upright_image(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("L", (1, 1)).save(tmp_path / "exif.png", exif=exif)
    donor = (tmp_path / "exif.png").read_bytes()
    exif_chunk = donor[donor.index(b"eXIf") - 4 : donor.index(b"IDAT") - 4]
    content = cv2.imencode(".png", add_magenta_cast(np.rot90(render_eye_frame())).astype(np.uint16) * 4)[1].tobytes()
    header_length = content.index(b"IDAT") - 4
    (tmp_path / "image.png").write_bytes(content[:header_length] + exif_chunk + content[header_length:])
    np.testing.assert_array_equal(read_single_image(tmp_path / "image.png"), render_eye_frame())


def test_open_source_of_color_image_larger_than_one_strip_gives_original_pixels(tmp_path):
    gray = np.tile(render_eye_frame(), (3, 2))
    Image.fromarray(add_magenta_cast(gray)).save(tmp_path / "large.bmp")
    np.testing.assert_array_equal(read_single_image(tmp_path), gray)


@pytest.mark.parametrize("suffix", [".png", ".pgm", ".tif"])
@pytest.mark.parametrize("defect", [np.s_[0, 0], np.s_[100, 100:102], np.s_[:, 50]], ids=["corner", "pair", "column"])
def test_open_source_of_10_bit_image_with_hot_pixels_keeps_gray_levels(tmp_path, suffix, defect):
    expected = render_eye_frame().copy()
    pixels = expected.astype(np.uint16) * 4
    pixels[defect] = 65535
    expected[defect] = 255
    cv2.imwrite(str(tmp_path / f"image{suffix}"), pixels)
    np.testing.assert_array_equal(read_single_image(tmp_path), expected)


PAGES = [np.roll(render_eye_frame()[::4, ::4], shift, axis=1) for shift in (0, 10, 20)]


def save_pages(path, **options):
    first, *others = map(Image.fromarray, PAGES)
    first.save(path, save_all=True, append_images=others, **options)
    return path


@pytest.mark.parametrize(
    ("name", "options", "expected_ms"),
    [
        ("pages.tif", {}, [0, 33, 67]),
        ("animation.webp", {"lossless": True, "duration": [100, 250, 100]}, [0, 100, 350]),
        ("animation.png", {"duration": 50}, [0, 50, 100]),
    ],
)
def test_open_source_of_multi_frame_image_yields_every_frame(tmp_path, name, options, expected_ms):
    frames = list(irisedge.open_source(save_pages(tmp_path / name, **options)))
    np.testing.assert_array_equal([frame.gray for frame in frames], PAGES)
    assert [frame.number for frame in frames] == [0, 1, 2]
    assert [round(frame.timestamp_ns / 1e6) for frame in frames] == expected_ms


def test_open_source_of_16_bit_color_pages_yields_every_page(tmp_path):
    cv2.imwritemulti(str(tmp_path / "pages.tif"), [add_magenta_cast(page).astype(np.uint16) * 4 for page in PAGES])
    np.testing.assert_array_equal([frame.gray for frame in irisedge.open_source(tmp_path)], PAGES)


@pytest.mark.parametrize("kept_fraction", [0.3, 0.5, 0.9])
@pytest.mark.parametrize(
    ("name", "options"), [("a.tif", {}), ("a.tif", {"compression": "tiff_lzw"}), ("a.png", {}), ("a.webp", {})]
)
def test_open_source_of_truncated_multi_frame_image_ends_with_error(tmp_path, name, options, kept_fraction):
    path = save_pages(tmp_path / name, **options)
    os.truncate(path, int(kept_fraction * path.stat().st_size))
    *_, last = irisedge.open_source(path)
    assert isinstance(last, irisedge.Unreadable)


def test_open_source_of_jpeg_with_embedded_previews_yields_one_frame(tmp_path):
    assert len(list(irisedge.open_source(save_pages(tmp_path / "photo.jpg", format="MPO")))) == 1


@pytest.mark.parametrize(
    ("tags", "cause"),
    [({ExifTags.Base.DNGVersion: b"\1\4\0\0"}, "DNG"), ({ExifTags.Base.NewSubfileType: 1}, "only a thumbnail")],
)
def test_open_source_of_raw_file_never_yields_its_thumbnail(tmp_path, tags, cause):
    Image.fromarray(PAGES[0]).save(tmp_path / "raw.tif", tiffinfo=tags)
    [unreadable] = irisedge.open_source(tmp_path)
    assert cause in unreadable.error


def test_decode_image_of_bytes_gives_same_pixels_as_file():
    content = cv2.imencode(".png", add_magenta_cast(PAGES[0]).astype(np.uint16) * 4)[1].tobytes()
    np.testing.assert_array_equal(decode_image(content), PAGES[0])
    with pytest.raises(irisedge.SourceError, match="damaged"):
        decode_image(content[:-500])


def test_open_source_of_directory_orders_files_naturally(tmp_path):
    names = ["a/frame2.png", "a/Frame3.png", "a/frame10.png", "a1.png", "B.png"]
    (tmp_path / "a").mkdir()
    for name in names:
        (tmp_path / name).touch()
    assert [item.source for item in irisedge.open_source(tmp_path)] == [str(tmp_path / name) for name in names]


def test_open_source_of_directory_with_link_loops_reads_each_file_once(tmp_path):
    write_frames(tmp_path / "a", PAGES[:1])
    (tmp_path / "a/parent").symlink_to(tmp_path)
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "loop.png").symlink_to("loop.png")
    frame, unreadable = irisedge.open_source(tmp_path)
    assert frame.source == str(tmp_path / "a/frame0.png")
    assert unreadable == (str(tmp_path / "loop.png"), "Too many levels of symbolic links")
    with pytest.raises(irisedge.SourceError, match="symbolic links"):
        irisedge.open_source(tmp_path / "loop")


def test_open_source_of_deep_directory_reads_files_and_reports_overlong_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for depth in range(2100):
        if depth == 1100:  # beyond Python's recursion limit, and within the kernel's 4096 bytes for a path
            write_frames(Path(), PAGES[:1])
        Path("d").mkdir()
        os.chdir("d")
    try:
        unreadable, frame = irisedge.open_source(tmp_path)
    finally:
        subprocess.run(["rm", "-r", "d"], cwd=tmp_path, check=True)  # pytest's cleanup is recursive
    assert unreadable.error == "File name too long"
    assert frame.source.endswith("/d/frame0.png")


def test_open_source_of_iso_record_yields_its_image(tmp_path, pipeline):
    store = irisedge.Store(tmp_path / "store")
    store.save(irisedge.capture([irisedge.Frame(render_eye_frame())], pipeline))
    run_cli("records", "export", store.directory, "--format", "iso", "--type", 2, "--out", tmp_path / "export")
    np.testing.assert_array_equal(read_single_image(tmp_path / "export"), render_eye_frame())
