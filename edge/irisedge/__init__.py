"""Iris acquisition for a Raspberry Pi and a near-infrared camera.

The names in `__init__.pyi` are imported on first use, so that a process that needs only GPIO or HTTP does not load
NumPy, OpenCV and LiteRT.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
