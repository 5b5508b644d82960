"""Fit the quality score and the print detector: `python -m irisedge_tools.quality.fit DIRECTORY...`."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import msgspec
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.results import Eye
from irisedge.errors import IrisEdgeError
from irisedge.sources.discovery import walk_files
from irisedge.sources.images import SUFFIXES
from irisedge.vision.matching.encoder import create_template
from irisedge.vision.matching.hamming import MATCH_THRESHOLD, compute_distances
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.quality.coefficients import COEFFICIENTS_PATH, Coefficients, LinearModel
from irisedge.vision.quality.print_detection import compute_print_features
from irisedge.vision.quality.sampling import sample_eye
from irisedge.vision.quality.score import compute_score_features
from irisedge.vision.quality.texture import measure_texture
from irisedge_tools.datasets.dataset import read_dataset_image
from irisedge_tools.errors import DataError
from irisedge_tools.quality.degradations import DEGRADATIONS
from irisedge_tools.quality.error_discard import parse_identity
from irisedge_tools.quality.prints import simulate_print

MAX_IDENTITIES_PER_CAMERA = 400
_DEGRADED_COPY_COUNT = 3
_MAX_DISTANCE = 0.47  # beyond this a distance is chance, and its logarithm would dominate the fit
_ORIGINAL_WEIGHT = 5  # refusing a real eye costs this many accepted prints
_RIDGE_PENALTY = 0.1
_NEWTON_STEP_COUNT = 30


class DistanceExample(NamedTuple):
    camera_index: int
    features: dict[str, float]
    distance: float  # from another image of the same eye


class PrintExample(NamedTuple):
    features: dict[str, float]
    is_print: bool
    weight: float


def fit_coefficients(directories: Sequence[Path], pipeline: Pipeline, seed: int = 0) -> Coefficients:
    """Return the coefficients fitted to the images in `directories`, one for each camera, and to altered copies.

    Raises:
        DataError: An image cannot be read, or a directory has no two images of one eye (see `parse_identity`).
    """
    rng = np.random.default_rng(seed)
    distance_examples = []
    print_examples = []
    for camera_index, directory in enumerate(directories):
        for probe_path, mate_path in tqdm(_list_genuine_pairs(directory), desc=str(directory), disable=None):
            probe = read_dataset_image(probe_path)
            mate = read_dataset_image(mate_path)
            for probe_eye, mate_eye in zip(pipeline.process(probe).eyes, pipeline.process(mate).eyes, strict=False):
                mate_template = create_template(mate, mate_eye)
                for image, eye in _generate_variants(probe, probe_eye, pipeline, rng):
                    distance = compute_distances([create_template(image, eye)], [mate_template]).item()
                    features = compute_score_features(eye.quality.metrics)
                    distance_examples.append(DistanceExample(camera_index, features, distance))
                    if distance < MATCH_THRESHOLD:
                        weight = _ORIGINAL_WEIGHT if image is probe else 1
                        print_examples.append(_create_print_example(image, eye, False, weight))
                printed = simulate_print(mate, rng)
                print_examples += [
                    _create_print_example(printed, eye, True, 1) for eye in pipeline.process(printed).eyes
                ]
    if not distance_examples:
        raise DataError("no iris was found in both images of any eye")
    return Coefficients(fit_distance_model(distance_examples), fit_print_model(print_examples))


def fit_distance_model(examples: Sequence[DistanceExample]) -> LinearModel:
    """Return the least-squares model of log(0.5 - distance).

    Each camera has its own intercept, which absorbs how alike its sessions are; the model takes their mean.
    """
    names = list(examples[0].features)
    cameras = np.array([example.camera_index for example in examples])
    inputs = np.column_stack([_stack_features(examples), cameras[:, None] == np.unique(cameras)])
    targets = np.log(0.5 - np.minimum([example.distance for example in examples], _MAX_DISTANCE))
    solution = np.linalg.lstsq(inputs, targets, rcond=None)[0]
    return _create_model(names, solution[: len(names)], solution[len(names) :].mean())


def fit_print_model(examples: Sequence[PrintExample]) -> LinearModel:
    """Return the weighted logistic regression of `is_print`, by Newton's method."""
    inputs = np.column_stack([_stack_features(examples), np.ones(len(examples))])
    targets = np.array([example.is_print for example in examples], float)
    weights = np.array([example.weight for example in examples])
    solution = np.zeros(inputs.shape[1])
    for _ in range(_NEWTON_STEP_COUNT):
        probabilities = 1 / (1 + np.exp(-inputs @ solution))
        gradient = inputs.T @ (weights * (targets - probabilities)) - _RIDGE_PENALTY * solution
        hessian = (inputs.T * (weights * probabilities * (1 - probabilities))) @ inputs
        solution += np.linalg.solve(hessian + _RIDGE_PENALTY * np.eye(len(solution)), gradient)
    return _create_model(list(examples[0].features), solution[:-1], solution[-1])


def _list_genuine_pairs(directory: Path) -> list[tuple[Path, Path]]:
    """Return the first and the last image of each eye that has several."""
    paths = sorted(walk_files(directory, SUFFIXES), key=parse_identity)
    groups = [list(group) for _, group in itertools.groupby(paths, parse_identity)]
    pairs = [(group[0], group[-1]) for group in groups if len(group) > 1]
    if not pairs:
        raise DataError(f"{directory}: no two images are named as one eye's, such as NAME_1.png and NAME_2.png")
    return pairs[:MAX_IDENTITIES_PER_CAMERA]


def _generate_variants(
    gray: GrayImage, eye: Eye, pipeline: Pipeline, rng: Generator
) -> Iterator[tuple[GrayImage, Eye]]:
    """Yield `gray` with its `eye`, then each degraded copy in which an iris is found."""
    yield gray, eye
    for index in rng.choice(len(DEGRADATIONS), _DEGRADED_COPY_COUNT, replace=False).tolist():
        degraded = DEGRADATIONS[index](gray, eye.geometry, rng.random(), rng)
        for degraded_eye in pipeline.process(degraded, use_gate=False).eyes:
            yield degraded, degraded_eye


def _create_print_example(gray: GrayImage, eye: Eye, is_print: bool, weight: float) -> PrintExample:
    samples = sample_eye(gray, eye.geometry)
    return PrintExample(compute_print_features(gray, eye.iris, samples, measure_texture(samples)), is_print, weight)


def _stack_features(examples: Sequence[DistanceExample | PrintExample]) -> FloatArray:
    return np.array([list(example.features.values()) for example in examples])


def _create_model(names: list[str], weights: FloatArray, intercept: float) -> LinearModel:
    return LinearModel(round(float(intercept), 3), dict(zip(names, weights.round(3).tolist(), strict=True)))


@click.command()
@click.argument("directories", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", "output_path", type=click.Path(dir_okay=False, path_type=Path), default=COEFFICIENTS_PATH)
@click.option("--seed", default=0, show_default=True)
def main(directories: tuple[Path, ...], output_path: Path, seed: int) -> None:
    """Fit to DIRECTORIES of eye images, one for each camera. By default, replace the package's coefficients."""
    try:
        coefficients = fit_coefficients(directories, Pipeline(), seed)
    except IrisEdgeError as error:
        raise click.ClickException(str(error)) from error
    output_path.write_bytes(msgspec.json.format(msgspec.json.encode(coefficients)) + b"\n")


if __name__ == "__main__":
    main()
