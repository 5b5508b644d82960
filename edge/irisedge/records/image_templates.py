"""Templates of an image that has no stored geometry."""

from irisedge.core.arrays import GrayImage
from irisedge.records.comparison import EyeTemplate
from irisedge.vision.matching.encoder import create_template
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.views import judge


def create_image_templates(pipeline: Pipeline, gray: GrayImage) -> list[EyeTemplate]:
    """Return a template of each eye in `gray`, which may show one eye or a face; an empty list if it has none.

    An eye that the gate rejects is still localized, since there is no next frame to wait for.
    """
    eyes = judge(pipeline, gray).eyes or pipeline.process(gray, use_gate=False).eyes
    return [EyeTemplate(eye.side, create_template(gray, eye)) for eye in eyes]
