"""Decide the side under which each iris is saved."""

from collections.abc import Sequence

from irisedge.acquisition.iris_history import IrisHistory
from irisedge.config.capture import CaptureConfig
from irisedge.core.results import EyeSide
from irisedge.core.sides import OPPOSITE_SIDE, SIDES, Side


def get_required_sides(config: CaptureConfig) -> tuple[Side, ...]:
    """Return the sides that `config` requests by name."""
    if config.missing_eye:
        return (OPPOSITE_SIDE[config.missing_eye],)
    if config.eyes == "both":
        return SIDES
    return tuple(side for side in SIDES if side == config.eyes)


def get_expected_side(config: CaptureConfig, view: str) -> Side | None:
    """Return the side that is presumed for the first eye that is seen alone in `view`."""
    if config.side:
        return config.side
    required_sides = get_required_sides(config)
    # A one-eye device is shown the eye that it requests; a lone eye in a face view may be either.
    if required_sides and (view == "eye" or config.missing_eye):
        return required_sides[0]
    return None


def assign_sides(irises: Sequence[IrisHistory], config: CaptureConfig) -> dict[EyeSide, IrisHistory]:
    """Return the irises that may be saved, by side. `irises` has at most two, in the order of their appearance."""
    if not irises:
        return {}
    first = irises[0]
    if first.paired_side != "unknown":
        return {iris.paired_side: iris for iris in irises}
    expected = get_expected_side(config, first.view)
    if expected is None:
        return {"unknown": first}
    if len(irises) == 1:
        return {expected if first.allows_side(expected) else "unknown": first}

    second = irises[1]
    opposite = OPPOSITE_SIDE[expected]
    if first.allows_side(expected) and second.allows_side(opposite):
        return {expected: first, opposite: second}
    # A second iris of the side that the first was taken for means either the reverse order, or the next person.
    is_reversed = not first.allows_side(expected) or has_alternated(first, second)
    if is_reversed and first.allows_side(opposite) and second.allows_side(expected):
        return {opposite: first, expected: second}
    return {expected if first.estimated_side == expected else "unknown": first}


def has_alternated(first: IrisHistory, second: IrisHistory) -> bool:
    """Return whether `first` was seen with or after `second`, which a change of person does not explain."""
    return first.last_seen_s >= second.first_seen_s
