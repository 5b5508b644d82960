"""The parameters of a synthetic eye."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from irisedge.core.geometry import Circle


@dataclass(frozen=True)
class EyeAppearance:
    """Everything about an eye but its `EyeGeometry`.

    Intensities are gray levels, lengths are in iris radii, and strengths run from 0 to about 1. `seed` is the subject:
    it determines every random detail. A subject's two eyes are mirror images, but for their iris textures.
    """

    seed: int = 0
    side: Literal["left", "right"] = "left"  # a left eye has its nasal corner on the image's left

    skin: float = 150
    sclera: float = 178
    iris: float = 104
    pupil: float = 22

    limbus_width: float = 0.07
    limbal_ring: float = 0.1  # darkening of the iris toward the limbus
    fibers: float = 0.13  # relative contrast of the iris texture
    pupil_irregularity: float = 0  # deviation from a circle, as a fraction of the pupil's radius
    contact_lens: float = 0  # contrast of the lens's edge
    glints: tuple[Circle, ...] = (Circle(-0.13, 0.1, 0.045), Circle(0.13, 0.1, 0.045))

    nasal_extent: float = 2.05  # from the iris center to the inner corner
    temporal_extent: float = 2.25  # from the iris center to the outer corner
    canthal_tilt: float = 0.2  # how far the inner corner lies below the lower lid's parabola
    epicanthus: float = 0.3  # 0: a pointed inner corner that shows the caruncle; 1: a fold covers it
    lid_margin: float = 0.05  # from the upper lid's edge to the roots of its lashes
    lid_shadow: float = 0.2  # cast on the eyeball by the upper lid
    lid_shadow_height: float = 0.1
    margin_shadow: float = 0.1  # darkening of the lids' skin, where it curves inward to their edges
    edge_shadow: float = 0.1  # in the grooves where the lids touch the eyeball
    is_hooded: bool = False  # the skin fold hangs over the upper lid's margin and hides the roots of the lashes
    crease: float = 0.45  # height of the skin fold above the upper lid; 0 for none

    lashes: int = 110  # count on the upper lid
    lash_length: float = 0.5
    lash_droop: float = 0.1  # 0: the upper lashes curl up; 1: they hang over the eye
    lash_slant: float = 0  # how far the upper lashes lean toward the temple, beyond their usual fan
    lash_disorder: float = 0  # how far the lashes cross and bend
    lash_opacity: float = 0.7
    lash_shadow: float = 0  # of the streaks that the upper lashes cast on the eyeball
    liner: float = 0.45  # darkness of the upper lash line
    lower_liner: float = 0.05

    brow: float = 2.4  # height above the iris center
    brow_density: float = 0.6
    relief: float = 0.5  # shading of the socket, the nose and the cheek
    wrinkles: float = 0.4
    gloss: float = 0.3  # specular highlights on the skin

    def create_generator(self, layer: str) -> Generator:
        """Return the random generator of `layer`, which depends on `seed` and on no other layer's draws."""
        return np.random.default_rng([self.seed, *layer.encode()])
