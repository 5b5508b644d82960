"""The number of stable bits in a small iris code.

A bit is the sign of the second difference along a ring. Texture continues from one ring to the next and noise does
not, so the bits that agree with the next ring's, less those that disagree, count the texture alone.
"""

from functools import cache

import cv2
import numpy as np
from msgspec import Struct

from irisedge.core.arrays import FloatArray
from irisedge.vision.quality.sampling import ANGLE_COUNT, EyeSamples

# Rings 1 to 24, which are clear of the pupil's edge and of the limbus. Flattened, they are one spiral.
_TEXTURE_SAMPLES = np.s_[ANGLE_COUNT : 25 * ANGLE_COUNT]
_PADDED_SAMPLES = np.s_[ANGLE_COUNT - 1 : 25 * ANGLE_COUNT + 1]
_MIN_RESPONSE = 3  # gray levels; rounding alone gives up to 2
# A response above both of these is a lash or a glint. The second admits cameras that raise the contrast.
_MAX_RESPONSE_PER_LEVEL = 0.3  # of the iris's level
_MAX_RESPONSE_PER_STEP = 0.55  # of its difference from the pupil's


class Texture(Struct, frozen=True):
    stable_bit_count: float
    roughness: float  # the mean magnitude of the responses, in gray levels: texture and noise together


def measure_texture(samples: EyeSamples) -> Texture:
    """Return the texture of the visible iris."""
    is_visible = samples.is_visible.ravel()[_TEXTURE_SAMPLES]
    levels = samples.rings.ravel()[_PADDED_SAMPLES].astype(np.int16)
    differences = levels[1:] - levels[:-1]
    responses = differences[1:] - differences[:-1]
    responses *= is_visible
    iris_level = samples.inner_iris_level
    max_response = _MIN_RESPONSE + int(
        max(_MAX_RESPONSE_PER_LEVEL * iris_level, _MAX_RESPONSE_PER_STEP * (iris_level - samples.pupil_level))
    )
    code = _create_bit_table(max_response).take(responses + (max_response + 1), mode="clip")
    net_agreement = float(code[ANGLE_COUNT:].dot(code[:-ANGLE_COUNT]))

    visible_count = int(np.count_nonzero(is_visible)) or 1
    # Denoising and compression leave flat patches, whose borders also continue from ring to ring.
    non_flat_fraction = int(np.count_nonzero(responses)) / visible_count
    return Texture(max(net_agreement, 0) * non_flat_fraction, cv2.norm(responses, cv2.NORM_L1) / visible_count)


@cache
def _create_bit_table(max_response: int) -> FloatArray:
    """Return the bit of each response from -`max_response` - 1 to `max_response` + 1.

    It is +1 or -1, or 0 if the response is too small or too large to be texture.
    """
    responses = np.arange(-max_response - 1, max_response + 2, dtype=np.float32)
    is_texture = (abs(responses) >= _MIN_RESPONSE) & (abs(responses) <= max_response)
    table: FloatArray = np.sign(responses) * is_texture
    return table
