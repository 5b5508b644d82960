"""Group eyes by subject; the geometry of a pair gives each eye's side."""

import math
from collections import Counter
from itertools import combinations

from irisedge.core.geometry import Circle
from irisedge.core.results import Eye

# Pupils are 50 to 76 mm apart and an iris's radius is about 5.9 mm. Adjacent people's eyes are 15 radii apart or more.
MIN_SPACING_RADII = 8.0
TYPICAL_SPACING_RADII = 10.5
MAX_SPACING_RADII = 13.6
MAX_TILT = math.radians(30)
MAX_RADIUS_RATIO = 1.22
MAX_DILATION_DIFFERENCE = 0.22  # one person's pupils dilate together


def is_plausible_position(first: Circle, second: Circle) -> bool:
    """Return whether the spacing and tilt of two irises fit one face."""
    dx = abs(first.x - second.x)
    dy = abs(first.y - second.y)
    mean_radius = (first.r + second.r) / 2
    return MIN_SPACING_RADII <= math.hypot(dx, dy) / mean_radius <= MAX_SPACING_RADII and math.atan2(dy, dx) <= MAX_TILT


def is_plausible_pair(first: Eye, second: Eye) -> bool:
    """Return whether the position, size and dilation of two eyes fit one face."""
    return (
        is_plausible_position(first.iris, second.iris)
        and 1 / MAX_RADIUS_RATIO <= first.iris.r / second.iris.r <= MAX_RADIUS_RATIO
        and abs(first.pupil.r / first.iris.r - second.pupil.r / second.iris.r) <= MAX_DILATION_DIFFERENCE
    )


def group_by_subject(eyes: list[Eye]) -> list[list[Eye]]:
    """Return `eyes` grouped by subject, the nearest first.

    A pair is ordered right, left, and has its sides set. An eye with no partner, or with several, is a group of one.
    """
    links = [(i, j) for i, j in combinations(range(len(eyes)), 2) if is_plausible_pair(eyes[i], eyes[j])]
    link_counts = Counter(index for link in links for index in link)
    pairs = [link for link in links if all(link_counts[index] == 1 for index in link)]
    subjects = [[eye] for index, eye in enumerate(eyes) if not any(index in pair for pair in pairs)]
    for pair in pairs:
        right, left = sorted((eyes[index] for index in pair), key=lambda eye: eye.iris.x)
        subjects.append([right._replace(side="right"), left._replace(side="left")])
    return sorted(subjects, key=lambda subject: -max(eye.iris.r for eye in subject))
