"""Compute every metric of an eye and its score, and compare the metrics with the thresholds."""

from msgspec import Struct

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import Circle, EyeGeometry
from irisedge.core.results import Quality
from irisedge.vision.quality import contrast
from irisedge.vision.quality import geometry as circle_geometry
from irisedge.vision.quality.entropy import compute_entropy
from irisedge.vision.quality.masking import is_masked_crop
from irisedge.vision.quality.presets import Thresholds
from irisedge.vision.quality.print_detection import compute_print_features, compute_print_likelihood
from irisedge.vision.quality.pupil_edge import measure_pupil_edge
from irisedge.vision.quality.sampling import sample_eye
from irisedge.vision.quality.score import compute_score
from irisedge.vision.quality.texture import measure_texture

# Real eyes fall under either limit rarely, and under both almost never; round objects and torn frames do.
MIN_CONFIDENT_PRESENCE = 0.98
MIN_LOW_PRESENCE_CIRCULARITY = 86


class Assessment(Struct, frozen=True):
    quality: Quality
    pupil: Circle  # corrected by the edge that the metrics trace


def assess_eye(gray: GrayImage, geometry: EyeGeometry, thresholds: Thresholds, presence: float = 1.0) -> Assessment:
    """Return the quality of the eye that `geometry` locates in `gray`; it is acceptable within `thresholds`.

    If `presence`, the probability that it is an eye, is under MIN_CONFIDENT_PRESENCE, its pupil must also be round.
    """
    samples = sample_eye(gray, geometry)
    texture = measure_texture(samples)
    edge = measure_pupil_edge(gray, geometry, samples)
    metrics = {
        **contrast.compute_metrics(samples, geometry),
        **circle_geometry.compute_metrics(edge.pupil, geometry.iris, gray.shape),
        **edge.metrics,
        "grey_scale_utilisation": compute_entropy(gray),
        "iris_texture": texture.stable_bit_count,
        "print_likelihood": compute_print_likelihood(compute_print_features(gray, geometry.iris, samples, texture)),
    }
    failed = [name for name, (minimum, maximum) in thresholds.items() if not minimum <= metrics[name] <= maximum]
    if "grey_scale_utilisation" in failed and is_masked_crop(gray, geometry):
        failed.remove("grey_scale_utilisation")
    is_irregular = metrics["pupil_boundary_circularity"] < MIN_LOW_PRESENCE_CIRCULARITY
    if presence < MIN_CONFIDENT_PRESENCE and is_irregular and "pupil_boundary_circularity" not in failed:
        failed.append("pupil_boundary_circularity")
    return Assessment(Quality(compute_score(metrics), not failed, tuple(failed), metrics), edge.pupil)
