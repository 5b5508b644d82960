import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from support.images import render_empty_frame, render_eye_frame, render_face_frame, render_labeled_eye, write_frames

from irisedge.core.geometry import Circle
from irisedge_tools import cli
from irisedge_tools.datasets.labels import Label, write_label_table
from irisedge_tools.evaluation import cases
from irisedge_tools.export import workflow


@pytest.fixture(autouse=True)
def small_sample_counts(monkeypatch):
    monkeypatch.setattr(workflow, "CALIBRATION_EXAMPLE_COUNT", 60)
    monkeypatch.setattr(cases, "RENDERED_EYE_COUNT", 4)


@pytest.fixture(scope="session")
def dataset_path(tmp_path_factory):
    """Four rendered left eyes in five labeled images each, three good frames and a bad one; markup in its name."""
    directory = tmp_path_factory.mktemp("data") / "<b>camera"
    write_frames(directory / "good", [render_eye_frame(seed=seed) for seed in range(3)])
    write_frames(directory / "bad/empty", [render_empty_frame()])
    rng = np.random.default_rng(0)
    labels = []
    for seed, index in np.ndindex(4, 5):
        x, y, r, dilation, upper = rng.uniform((180, 140, 60, 0.3, 0.55), (220, 160, 75, 0.5, 0.75)).tolist()
        gray, geometry = render_labeled_eye(Circle(x, y, r), (400, 300), seed=seed, dilation=dilation, upper=upper)
        labels.append(Label(directory / f"S{seed}L{index}.png", geometry, "left"))
        cv2.imwrite(str(labels[-1].image_path), gray)
    write_label_table(directory, labels)
    return directory


@pytest.fixture(scope="session")
def face_dataset_path(tmp_path_factory):
    """Two rendered faces with both eyes labeled, and a third among the good frames."""
    directory = tmp_path_factory.mktemp("faces")
    faces = [render_face_frame((Circle(560, 280, 45), seed, (0, 0)), size=(1152, 648)) for seed in (1, 2, 3)]
    write_frames(directory, [gray for gray, _ in faces[:2]])
    write_frames(directory / "good", [faces[2][0]])
    labels = [
        Label(directory / f"frame{index}.png", geometry, side)
        for index, (_, geometries) in enumerate(faces[:2])
        for side, geometry in geometries.items()
    ]
    write_label_table(directory, labels)
    return directory


@pytest.fixture
def run_tools():
    """Run `irisedge-tools` in this process, so that PyTorch and the converter are imported only once."""

    def run_command(*arguments, expected_exit_code=0):
        result = CliRunner().invoke(cli.main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == expected_exit_code, result.stderr
        return result

    return run_command
