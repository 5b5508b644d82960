"""Iris image quality: the ten metrics of ISO/IEC 29794-6, with motion blur and gaze angle."""
