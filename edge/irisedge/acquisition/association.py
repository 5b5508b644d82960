"""Associate the eyes of a frame with the subject's irises.

An observation joins an iris if their templates match. Where the iris's own image is too poor for that, it also joins
through its partner in a pair, or through uninterrupted tracking, unless the templates show another iris.
"""

from irisedge.acquisition.iris_history import IrisHistory, ProcessedFrame
from irisedge.acquisition.observations import Observation, compute_rank
from irisedge.vision.matching.hamming import Identity


def associate_lone_eye(
    irises: list[IrisHistory], observation: Observation, processed: ProcessedFrame
) -> list[IrisHistory]:
    """Add `observation` to the one of `irises` that it shows, and return that in a list, which is empty if none."""
    identities = {iris: iris.compare(observation) for iris in irises}
    matches = [iris for iris in irises if identities[iris] == "same"]
    # Tracking cannot tell a pair's eyes apart when one is alone, since either may have moved to that position.
    continuations = [
        iris
        for iris in irises
        if is_continuation(iris, identities[iris], processed)
        and (len(irises) == 1 or iris.paired_side == observation.eye.estimated_side != "unknown")
    ]
    candidates = matches or continuations
    if len(candidates) != 1:
        return []
    candidates[0].add_observation(observation, processed, is_match=bool(matches))
    return candidates


def associate_pair(irises: list[IrisHistory], pair: list[Observation], processed: ProcessedFrame) -> list[IrisHistory]:
    """Add the observations of `pair` to `irises`, if it is the subject's; return the irises that it shows.

    An iris that the pair shows for the first time is appended to `irises`.
    """
    if irises and irises[0].paired_side == "unknown" and not _link_first_pair(irises, pair, processed):
        return []
    irises_by_side = {iris.paired_side: iris for iris in irises}
    identities = {
        iris: iris.compare(observation) for observation in pair if (iris := irises_by_side.get(observation.eye.side))
    }
    has_match = "same" in identities.values()
    if not (has_match or all(is_continuation(iris, identities[iris], processed) for iris in irises)):
        return []

    associated = []
    for observation in pair:
        iris = irises_by_side.get(observation.eye.side)
        if iris and identities[iris] != "same" and not _accepts_partner_evidence(iris, identities[iris]):
            continue
        would_be_saved = iris is None or compute_rank(observation.eye) > iris.rank
        if would_be_saved and any(other is not iris and other.compare(observation) == "same" for other in irises):
            continue  # one iris must not be saved under both sides
        if iris:
            iris.add_observation(observation, processed, is_match=identities[iris] == "same")
        else:
            iris = IrisHistory(observation, processed)
            iris.paired_side = observation.eye.side
            irises.append(iris)
        associated.append(iris)
    return associated


def is_continuation(iris: IrisHistory, identity: Identity, processed: ProcessedFrame) -> bool:
    """Return whether tracking alone links `iris` to an observation whose comparison with it gave `identity`."""
    return identity != "different" and not iris.is_reliable and iris.track_id == processed.result.subject


def _accepts_partner_evidence(iris: IrisHistory, identity: Identity) -> bool:
    """Return whether an observation that does not match `iris` may join it because the pair is the subject's."""
    return not iris.is_reliable or (identity == "undecided" and not iris.rank.is_acceptable)


def _link_first_pair(irises: list[IrisHistory], pair: list[Observation], processed: ProcessedFrame) -> bool:
    """Return whether `pair` includes the first of `irises`, so far seen alone. If so, the pair replaces the others."""
    first = irises[0]
    identities = [first.compare(observation) for observation in pair]
    if "same" in identities:
        first.paired_side = pair[identities.index("same")].eye.side
        del irises[1:]
        return True
    if any(is_continuation(first, identity, processed) for identity in identities):
        irises.clear()  # which of the two it was is unknown
        return True
    return False
