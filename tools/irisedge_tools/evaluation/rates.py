"""The headline rates: at least one for each model, and those of the whole device."""

from collections.abc import Iterable, Sequence

from irisedge_tools.evaluation.metrics import EYELIDS, MAX_FLR_PERCENT
from irisedge_tools.evaluation.schema import ImageResult, Rate


def compute_rates(results: Sequence[ImageResult]) -> list[Rate]:
    """Return the same rows for any `results`; one that they cannot measure has a total of 0."""
    good = [result.gate for result in results if result.gate and result.gate.expected_accepted is True]
    bad = [result.gate for result in results if result.gate and result.gate.expected_accepted is False]
    eyes = [result.eye for result in results if result.eye]
    orientations = [eye.orientation for eye in eyes if eye.orientation]
    with_side = [outcome for outcome in orientations if outcome.labeled_side != "unknown"]
    with_estimate = [outcome for outcome in with_side if outcome.estimated_side != "unknown"]
    rates = [
        _count_rate("sieve", "good passed", (gate.score is not None for gate in good if gate.sieve_score is not None)),
        _count_rate("gate", "good accepted", (gate.accepted for gate in good)),
        _count_rate("gate", "bad rejected", (not gate.accepted for gate in bad)),
        _count_rate("locator", "iris located", (eye.located for eye in eyes)),
        _count_rate("refiner", "circles right", (eye.are_circles_correct for eye in eyes)),
    ]
    for eyelid in EYELIDS:
        errors = [eye.eyelids[eyelid] for eye in eyes if eyelid in eye.eyelids]
        rates.append(_count_rate("eyelidnet", f"{eyelid} lid right", (e.flr <= MAX_FLR_PERCENT for e in errors)))
    rates += [
        _count_rate("orientation", "side estimated", (o.estimated_side != "unknown" for o in orientations)),
        _count_rate("orientation", "estimated side right", (o.estimated_side == o.labeled_side for o in with_estimate)),
        _count_rate(
            "orientation",
            "side swaps when mirrored",
            ({outcome.estimated_side, outcome.mirrored_side} == {"left", "right"} for outcome in orientations),
        ),
        _count_rate("orientation", "upright passed", (outcome.upright_passed for outcome in orientations)),
        _count_rate("orientation", "upside down refused", (outcome.upside_down_refused for outcome in orientations)),
    ]
    for is_synthetic, description in ((False, "faces"), (True, "synthetic faces")):
        faces = [result.face for result in results if result.face and result.synthetic == is_synthetic]
        total = sum(face.labeled for face in faces)
        rates += [
            _create_rate("finder", f"eyes proposed in {description}", sum(face.proposed for face in faces), total),
            _create_rate("device", f"eyes found in {description}", sum(face.found for face in faces), total),
        ]
    faces = [result.face for result in results if result.face]
    return [
        *rates,
        _count_rate("device", "faces without a false eye or side", (not (f.unlabeled or f.wrong_side) for f in faces)),
        _count_rate("device", "good frames acceptable", (gate.acceptable for gate in good)),
        _count_rate("device", "bad frames not acceptable", (not gate.acceptable for gate in bad)),
    ]


def compute_percentage(count: float, total: int) -> float | None:
    """Return `count` as a percentage of `total`, or None if that is 0."""
    return round(100 * count / total, 3) if total else None


def _count_rate(model: str, name: str, conditions: Iterable[bool]) -> Rate:
    outcomes = list(conditions)
    return _create_rate(model, name, outcomes.count(True), len(outcomes))


def _create_rate(model: str, name: str, count: int, total: int) -> Rate:
    return Rate(model, name, count, total, compute_percentage(count, total))
