import numpy as np
import pytest

from irisedge.core.geometry import Circle, create_pixel_grid
from irisedge.vision.preprocessing import MAX_REGION_RADIUS, IrisRegion, extract_iris_region


@pytest.mark.parametrize(("radius", "expected_y_step"), [(50, 1), (100, 2), (150, 4), (200, 6), (400, 12)])
@pytest.mark.parametrize("axis", [0, 1])
def test_region_of_ramp_has_levels_of_its_pixel_centers(radius, expected_y_step, axis):
    ramp = (8 * (np.arange(1001) - 485)).clip(0, 255).astype(np.uint8)
    gray = np.ascontiguousarray(np.broadcast_to(ramp if axis else ramp[:, None], (1001, 1001)))
    region = extract_iris_region(gray, Circle(500, 500, radius))
    assert region.y_step == expected_y_step
    assert radius / region.y_step <= MAX_REGION_RADIUS

    origin, step = (region.left, region.x_step) if axis else (region.top, region.y_step)
    index = round((500 - origin) / step)
    assert region.image.take(index, axis)[0] == pytest.approx(8 * (origin + index * step - 485), abs=1)


@pytest.mark.parametrize("radius", [50, 100, 200, 400])
def test_patch_of_region_matches_patch_of_frame(radius):
    iris = Circle(1000.3, 999.6, radius)
    x, y = create_pixel_grid((2000, 2000))
    gray = (128 + 100 * np.sin(9 * x / radius) * np.sin(9 * y / radius)).astype(np.uint8)
    patch = extract_iris_region(gray, iris).extract_patch(iris, 27, (80, 80))
    assert patch == pytest.approx(IrisRegion(gray).extract_patch(iris, 27, (80, 80)), abs=3)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 5), (7, 7)])
def test_region_of_iris_larger_than_frame_is_not_empty(shape):
    assert extract_iris_region(np.zeros(shape, np.uint8), Circle(0, 0, 500)).image.size
