import csv
import os
import shutil

import pytest
from support.images import IRIS, render_empty_frame, render_eye_frame, render_labeled_eye, write_frames

from irisedge_tools.datasets import masks
from irisedge_tools.datasets.dataset import open_dataset, read_labeled_eye
from irisedge_tools.datasets.labels import Label, write_label_table
from irisedge_tools.errors import DataError


@pytest.fixture
def open_edited_dataset(dataset_path, tmp_path):
    def open_copy(edit_table):
        directory = shutil.copytree(dataset_path, tmp_path / "copy")
        (directory / "labels.csv").write_text(edit_table((dataset_path / "labels.csv").read_text()), newline="")
        return open_dataset(directory)

    return open_copy


@pytest.mark.parametrize(
    "edit_table",
    [
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", ";").replace(".", ",").replace(",png", ".png"),
        lambda text: text.replace(",", "\t"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("image,pupil_x", "Image, PUPIL_X "),
        lambda text: text.replace("\n", ",,\n") + ",,,,\n\n",
        lambda text: "My camera; session 1\n\n" + text.replace(",left", ",L"),
    ],
    ids=["semicolons", "decimal commas", "tabs", "BOM and CRLF", "header case", "empty cells", "title and initials"],
)
def test_open_dataset_with_spreadsheet_dialect_returns_same_labels(dataset_path, open_edited_dataset, edit_table):
    expected = [(path.name, geometry, side) for path, geometry, side in open_dataset(dataset_path).labels]
    assert [(path.name, geometry, side) for path, geometry, side in open_edited_dataset(edit_table).labels] == expected


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("absent.png,50,50,10,50,50,30", "line 22: absent.png: No such file"),
        ("S0L0.png,200,170,10,200,170,50", "line 22: S0L0.png already has a row for this eye"),
        (",50,50,10,50,50,30", "line 22: image is ''"),
        ("x.png,50,50,10,50,50,30,,,,,,,up", "line 22: side is 'up'"),
        pytest.param('"x.png,50,50,10,50,50,30\n' + "y.png,5,5,1,5,5,3\n" * 3, "line 22: a quote", id="quote"),
        pytest.param('"x.png,50,50,10,50,50,30\n' + "y.png,5,5,1,5,5,3\n" * 9999, "line 22: a quote", id="large"),
        ("labels.csv,50,50,10,50,50,30", "line 22: labels.csv: not an image"),
        ("x.png,50,fifty,10,50,50,30", "line 22: pupil_y is 'fifty'"),
        ("x.png,50,50,nan,50,50,30", "line 22: pupil_r is 'nan'"),
        ("x.png,50,50,10,50,50,30,0.1", "line 22: upper_b is ''"),
        ("x.png,50,50,40,50,50,30", "line 22: the pupil does not lie inside"),
        ("x.png,50,50,10,50,50,30,0,0,70,0,0,30", "line 22: the upper eyelid lies below"),
        ("good/frame0.png,900,50,10,900,50,30", "line 22: .* center lies outside"),
    ],
)
def test_open_dataset_with_invalid_row_names_line_and_cause(open_edited_dataset, row, expected_message):
    with pytest.raises(DataError, match=expected_message):
        open_edited_dataset(lambda text: text + row)


def test_open_dataset_with_missing_column_names_column(open_edited_dataset):
    with pytest.raises(DataError, match="lacks iris_r"):
        open_edited_dataset(lambda text: text.replace("iris_r", "radius"))


def test_fit_outline_on_rendered_mask_recovers_geometry():
    gray, geometry = render_labeled_eye()
    mask = geometry.render_mask(gray.shape)
    assert masks.compute_iou(mask, masks.fit_geometry(mask, masks.estimate_geometry(mask))) > 0.99


def test_draft_labels_detected_eyes_and_names_missed_images(run_tools, tmp_path):
    image_directory = write_frames(tmp_path / "images", [render_eye_frame(), render_empty_frame()])
    write_frames(tmp_path / "good", [render_eye_frame()])
    result = run_tools("draft", tmp_path)
    [(image_path, geometry, _)] = open_dataset(tmp_path).labels
    assert image_path == image_directory / "frame0.png"
    assert geometry.iris == pytest.approx(IRIS, abs=4)
    assert "images/frame1.png" in result.stderr


def test_draft_with_existing_table_leaves_it_unchanged(run_tools, tmp_path):
    write_frames(tmp_path, [render_eye_frame()])
    (tmp_path / "labels.csv").write_text("corrected")
    run_tools("draft", tmp_path, expected_exit_code=2)
    assert (tmp_path / "labels.csv").read_text() == "corrected"


def test_draft_with_faces_writes_row_for_each_eye(run_tools, face_dataset_path, tmp_path):
    directory = shutil.copytree(face_dataset_path, tmp_path / "copy", ignore=shutil.ignore_patterns("*.csv"))
    run_tools("draft", directory)
    expected_labels = open_dataset(face_dataset_path).labels
    for label, expected in zip(open_dataset(directory).labels, expected_labels, strict=True):
        assert label.side == expected.side
        assert tuple(label.geometry.iris) == pytest.approx(tuple(expected.geometry.iris), abs=3)


def test_read_labeled_eye_of_face_returns_region_around_eye(face_dataset_path):
    eye = read_labeled_eye(open_dataset(face_dataset_path).labels[0])
    assert eye.image.shape == (270, 360)
    assert tuple(eye.geometry.iris) == pytest.approx((180, 135, 45), abs=1)
    assert eye.side == "right"


def test_draft_with_unusual_files_labels_only_usable_images(run_tools, tmp_path):
    content = (write_frames(tmp_path, [render_eye_frame()]) / "frame0.png").read_bytes()
    for name in ("=1+1.png", " @a.png", os.fsdecode(b"caf\xe9.png"), "frame0.000000.overlay.png"):
        (tmp_path / name).write_bytes(content)
    (tmp_path / "empty.png").touch()
    result = run_tools("draft", tmp_path)

    rows = csv.DictReader((tmp_path / "labels.csv").read_text().splitlines())
    assert {row["image"] for row in rows} == {"frame0.png", "./=1+1.png", "./ @a.png"}
    assert {label.image_path.name for label in open_dataset(tmp_path).labels} == {"frame0.png", "=1+1.png", " @a.png"}
    assert "no row for caf\\udce9.png: rename it" in result.stderr
    assert "no row for empty.png: the file is empty" in result.stderr


@pytest.mark.parametrize(("split", "expected_error"), [("train", -3), ("test", -6)])
def test_prepare_moves_only_training_pupils_halfway_to_the_edge(run_tools, tmp_path, split, expected_error):
    gray, geometry = render_labeled_eye()
    directory = tmp_path / "sets/thousand"
    image_path = write_frames(directory / split, [gray]) / "frame0.png"
    label = geometry._replace(pupil=geometry.pupil._replace(r=geometry.pupil.r - 6))
    write_label_table(directory, [Label(image_path, label, "unknown")])
    run_tools("prepare", tmp_path / "sets", "--out", tmp_path / "data")
    [prepared] = open_dataset(tmp_path / "data" / split / "thousand").labels
    assert prepared.geometry.pupil.r - geometry.pupil.r == pytest.approx(expected_error, abs=0.7)
