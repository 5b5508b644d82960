import json
import shutil
from itertools import combinations
from pathlib import Path

import cv2
import pytest
from support.images import render_empty_frame, render_eye_frame, write_video

import irisedge
from irisedge.core.geometry import Circle
from irisedge.records import comparison

SECOND_POSE = Circle(300, 250, 100)


@pytest.fixture(scope="module")
def create_capture(pipeline):
    """Return a capture with a left and perhaps a right eye, whose irises have the given seeds."""

    def create(*seeds, **render_options):
        capture = irisedge.Capture(pipeline.hashes, outcome="captured")
        for side, seed in zip(("left", "right"), seeds, strict=False):
            gray = render_eye_frame(seed=seed, **render_options)
            [eye] = pipeline.process(gray).eyes
            capture.samples.append(irisedge.EyeSample(eye._replace(side=side), gray, 0, None))
        return capture

    return create


@pytest.fixture
def write_image(tmp_path):
    def write(name, gray):
        cv2.imwrite(str(tmp_path / name), gray)
        return tmp_path / name

    return write


@pytest.mark.parametrize(("seed", "expected_match", "expected_status"), [(2, True, 0), (3, False, 1)])
def test_compare_of_images_reports_match(invoke_cli, write_image, seed, expected_match, expected_status):
    first_path = write_image("a.png", render_eye_frame(seed=2))
    second_path = write_image("b.jpg", render_eye_frame(seed=seed, iris=SECOND_POSE))
    result = invoke_cli("compare", first_path, second_path, "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == expected_status
    assert report["match"] is expected_match
    assert (report["distance"] < irisedge.MATCH_THRESHOLD) is expected_match


def test_compare_finds_image_in_encrypted_record(invoke_cli, write_image, create_capture, age_key_pair, tmp_path):
    recipient, identity_path = age_key_pair
    record_path = irisedge.Store(tmp_path, [recipient]).save(create_capture(2, 3))["record"]
    image_path = write_image("a.png", render_eye_frame(seed=3, iris=SECOND_POSE))
    report = json.loads(invoke_cli("compare", record_path, image_path, "--identity", identity_path, "--json").stdout)
    assert report["match"] is True
    assert report["sides"] == ["right", "unknown"]
    assert "give --identity" in invoke_cli("compare", record_path, image_path).stderr


@pytest.mark.parametrize("iso_format", [irisedge.MOSIP_REGISTRATION, irisedge.MOSIP_AUTHENTICATION])
def test_compare_matches_mosip_record_with_other_image(invoke_cli, write_image, create_capture, iso_format, tmp_path):
    [sample] = create_capture(2).samples
    (tmp_path / "a.iso").write_bytes(irisedge.encode_iso_record(sample.gray, sample.eye, iso_format=iso_format))
    image_path = write_image("b.png", render_eye_frame(seed=2, iris=SECOND_POSE))
    assert invoke_cli("compare", tmp_path / "a.iso", image_path).stdout.startswith("match")


@pytest.mark.parametrize(
    ("name", "expected_cause"),
    [("empty.png", "no iris"), ("damaged.png", "not an image"), (".", "not one record"), ("a.avi", "more than 4")],
)
def test_compare_of_unusable_input_is_no_match_and_names_cause(invoke_cli, write_image, tmp_path, name, expected_cause):
    write_image("empty.png", render_empty_frame())
    (tmp_path / "damaged.png").write_bytes(b"damaged")
    write_video(tmp_path / "a.avi", [render_empty_frame()] * 5)
    result = invoke_cli("compare", tmp_path / name, tmp_path / name, "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 1
    assert (report["distance"], report["match"]) == (None, False)
    assert expected_cause in result.stderr


@pytest.mark.parametrize("block_record_count", [1, 2, 512])
def test_duplicates_reports_each_pair_that_shares_iris_once(
    store, create_capture, invoke_cli, monkeypatch, block_record_count
):
    monkeypatch.setattr(comparison, "BLOCK_RECORD_COUNT", block_record_count)
    store.save(create_capture(2, 3), "first")
    store.save(create_capture(4, 4), "one iris saved as both")
    store.save(create_capture(3, 2, iris=SECOND_POSE), "sides swapped")
    store.save(create_capture(5), "stranger")
    store.save(create_capture(2, iris=SECOND_POSE), "one eye")
    result = invoke_cli("records", "duplicates", store.directory, "--json")
    pairs = [sorted(json.loads(line)["references"]) for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert sorted(pairs) == [list(pair) for pair in combinations(["first", "one eye", "sides swapped"], 2)]


def test_duplicates_ignores_copies_continues_after_damage_and_writes_nothing(
    create_capture, invoke_cli, age_key_pair, tmp_path
):
    recipient, identity_path = age_key_pair
    store = irisedge.Store(tmp_path / "archive/site-a", [recipient])
    paths = [Path(store.save(create_capture(2))["record"]) for _ in range(3)]
    (paths[0] / "left.png.age").write_bytes(b"damaged")
    shutil.copytree(paths[1], tmp_path / "archive/site-b" / paths[1].name)
    files_before = set(tmp_path.rglob("*"))
    result = invoke_cli("records", "duplicates", tmp_path / "archive", "--identity", identity_path)
    [line] = result.stdout.splitlines()
    assert result.exit_code == 1
    assert paths[1].name in line
    assert paths[2].name in line
    assert f"{paths[0].name}: left.png.age does not match" in result.stderr
    assert set(tmp_path.rglob("*")) == files_before


def test_duplicates_with_threshold_uses_it(store, create_capture, invoke_cli):
    store.save(create_capture(2))
    store.save(create_capture(3))
    assert invoke_cli("records", "duplicates", store.directory).stdout == ""
    assert len(invoke_cli("records", "duplicates", store.directory, "--threshold", 0.5).stdout.splitlines()) == 1
